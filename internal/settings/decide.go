package settings

// ownerState is how the budget that is on a variable's record stands to it.
type ownerState uint8

const (
	// ownerGone is for no owner, or one that no longer wants the variable.
	ownerGone ownerState = iota
	// ownerKeeps is for this budget, or another that still wants it.
	ownerKeeps
	// ownerFrozen is for a budget with an error, which keeps what it has written.
	ownerFrozen
)

// variableFacts decides about a variable that no person or manifest has set.
type variableFacts struct {
	owner ownerState
	// contested is true if another budget wants another value, and allowed if this one has any consent that it needs.
	contested, allowed bool
	// delivered is true if the container has the wanted value, and recorded if the record says so.
	delivered, recorded bool
}

// decide returns a variable's state, and whether this budget should put it on the record as its own.
// Budgets that agree must not take the record from each other in turn.
func decide(facts variableFacts) (state State, adopt bool) {
	switch {
	case facts.contested, facts.owner == ownerFrozen && !facts.recorded:
		return Contested, false
	case facts.delivered:
		return Current, facts.allowed && (facts.owner == ownerGone || !facts.recorded)
	case !facts.allowed:
		return Refused, false
	default:
		return Pending, false
	}
}
