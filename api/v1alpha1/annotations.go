package v1alpha1

// The annotations and labels that users set, or find on their objects.
const (
	// RolloutAnnotation, on a budget, is RolloutNow or RolloutPaused. Any other value pauses too.
	RolloutAnnotation = "timeoutbudget.dev/rollout"
	// RolloutNow writes every workload without waiting for its neighbours or its turn.
	RolloutNow = "Now"
	// RolloutPaused stops all writes.
	RolloutPaused = "Paused"

	// AcceptFromAnnotation, on a workload, lists the namespaces whose budgets may
	// read and write it from elsewhere, and set variables outside TB_*.
	AcceptFromAnnotation = "timeoutbudget.dev/accept-from"
	// InCodeAnnotation, on a workload, states the timeouts and retries that its code has.
	InCodeAnnotation = "timeoutbudget.dev/in-code"
	// NotInSecretsAnnotation, on a workload, lists variables that no Secret in its envFrom
	// sets. Without it, one that holds other settings too is not written beside such a Secret.
	NotInSecretsAnnotation = "timeoutbudget.dev/not-in-secrets"
	// RecordAnnotation, on a workload or a delivered ConfigMap, records which
	// budget wrote which value.
	RecordAnnotation = "timeoutbudget.dev/delivered"
	// ChecksumAnnotation, on a pod template, restarts the pods when a delivered
	// ConfigMap changes.
	ChecksumAnnotation = "timeoutbudget.dev/checksum"
	// ManagedLabel marks a ConfigMap that the operator may write.
	ManagedLabel = "timeoutbudget.dev/managed"

	// FieldManager must not begin with "kubectl": Flux removes such managers' fields.
	FieldManager = "timeoutbudget"
	// OverrideFieldManager is the name under which people set a value that Flux should leave alone.
	OverrideFieldManager = "override"
)
