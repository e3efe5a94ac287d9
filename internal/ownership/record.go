// Package ownership knows whose a variable is: the record of what each budget has
// delivered, the claims on what it wants, and a workload's consent.
package ownership

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

const (
	recordVersion = 1
	// maxEarlier is the default revisionHistoryLimit: as far as rollout undo goes back.
	maxEarlier = 10
)

// Record says which budget wrote which value into a workload or ConfigMap. It is
// stored on that object, so every later release must read it. managedFields alone
// would not do: a restore or a rollout undo hands our values to another manager.
type Record struct {
	Version    int         `json:"version"`
	Deliveries []*Delivery `json:"deliveries,omitempty"`
	// RestoredBy lists the applies that brought our values back from an export.
	// They still own fields after we have taken the record over from them.
	RestoredBy []objects.Applier `json:"restoredBy,omitempty"`
}

// Delivery is what one budget wrote into one container, or into a ConfigMap.
type Delivery struct {
	// Budget is its namespace and name.
	Budget    string            `json:"budget"`
	Container string            `json:"container,omitempty"`
	Values    map[string]string `json:"values,omitempty"`
	// Earlier holds digests of each variable's former values, oldest first.
	Earlier map[string][]string `json:"earlier,omitempty"`
	// At is when values last changed, and Was what those were before: empty for
	// one that was added. They let status show a change whatever happens next.
	At  time.Time         `json:"at,omitzero"`
	Was map[string]string `json:"was,omitempty"`
	// Revision counts the changes of a ConfigMap since it was created. Ranges holds the least
	// and the greatest value of each limit that pods from before the last one may have read.
	Revision int                  `json:"revision,omitempty"`
	Ranges   map[string][2]string `json:"ranges,omitempty"`
}

// ReadRecord returns an object's record. One that is absent or damaged is empty,
// so that no variable counts as ours.
func ReadRecord(meta *objects.Meta) *Record {
	var record Record
	text := meta.Annotations.Get(v1alpha1.RecordAnnotation)
	if text == "" || json.Unmarshal([]byte(text), &record) != nil || slices.Contains(record.Deliveries, nil) {
		return &Record{}
	}
	for _, delivery := range record.Deliveries {
		if delivery.At = delivery.At.UTC(); delivery.At.Year() < 1 || delivery.At.Year() > 9999 { // It could not be written back.
			delivery.At = time.Time{}
		}
	}
	return &record
}

// String returns the annotation's value.
func (r *Record) String() string {
	r.Version = recordVersion
	return clients.JSON(r)
}

// LastChange returns when any budget last changed a value.
func (r *Record) LastChange() (last time.Time) {
	for _, delivery := range r.Deliveries {
		if delivery.At.After(last) {
			last = delivery.At
		}
	}
	return last
}

// Holder returns the delivery that has a variable of a container, or nil.
func (r *Record) Holder(container, name string) *Delivery {
	for _, delivery := range r.Deliveries {
		if _, has := delivery.Values[name]; has && delivery.Container == container {
			return delivery
		}
	}
	return nil
}

// Delivery returns a budget's delivery to a container, adding it if need be.
func (r *Record) Delivery(budget, container string) *Delivery {
	for _, delivery := range r.Deliveries {
		if delivery.Budget == budget && delivery.Container == container {
			return delivery
		}
	}
	r.Deliveries = append(r.Deliveries, &Delivery{Budget: budget, Container: container})
	return r.Deliveries[len(r.Deliveries)-1]
}

// FollowRename moves what was recorded for a container that is gone to the one
// in use, unless that has a record of its own.
func (r *Record) FollowRename(pod *objects.Pod, budget, container string) {
	isOrphan := func(d *Delivery) bool { return d.Budget == budget && pod.Container(d.Container) == nil }
	recorded := slices.ContainsFunc(r.Deliveries, func(d *Delivery) bool { return d.Budget == budget && d.Container == container })
	if i := slices.IndexFunc(r.Deliveries, isOrphan); i >= 0 && !recorded {
		r.Deliveries[i].Container = container
	}
	r.Deliveries = slices.DeleteFunc(r.Deliveries, isOrphan)
}

// Owner returns the delivery that a container's variable belongs to. It is nil
// if the variable is someone else's, and also if it is nobody's, as free says.
func (r *Record) Owner(workload *objects.Workload, container string, variable *objects.EnvVar) (owner *Delivery, free bool) {
	if variable.From != nil || r.Declarer(workload, variable) != "" {
		return nil, false
	}
	owner = r.Holder(container, variable.Name)
	switch {
	case variable.Value == "": // What is left when Git drops a variable that it had taken over.
		return owner, owner == nil
	case owner == nil || owner.Values[variable.Name] == variable.Value:
		return owner, false
	case isUndo(variable.Manager) && slices.Contains(owner.Earlier[variable.Name], Digest(variable.Value)):
		return owner, false
	default:
		return nil, false
	}
}

// isUndo reports whether a field manager is kubectl rollout undo. kubectl set env,
// edit and patch have names of their own, and what they set is meant to stay.
func isUndo(manager string) bool { return manager == "kubectl" || manager == "kubectl-rollout" }

// Declarer returns who has a variable in the manifest that they apply, or "".
func (r *Record) Declarer(workload *objects.Workload, variable *objects.EnvVar) objects.Applier {
	for _, applier := range variable.Appliers {
		if !slices.Contains(workload.RecordAppliers, applier) && !slices.Contains(r.RestoredBy, applier) {
			return applier
		}
	}
	return ""
}

// NoteRestore remembers server-side applies of an export. A client-side one stays
// visible in its own annotation.
func (r *Record) NoteRestore(workload *objects.Workload) {
	if restorers := slices.DeleteFunc(slices.Clone(workload.RecordAppliers), func(a objects.Applier) bool { return a == objects.ClientSideApply }); len(restorers) > 0 {
		r.RestoredBy = restorers
	}
}

// Hold records that a budget has a variable, taking it from any other.
func (r *Record) Hold(budget, container, name, value string) {
	delivery := r.Delivery(budget, container)
	var earlier []string
	if holder := r.Holder(container, name); holder != nil {
		if earlier = holder.Earlier[name]; holder.Values[name] != value {
			earlier = append(earlier, Digest(holder.Values[name]))
		}
		holder.Drop(name)
	}
	if delivery.Values == nil {
		delivery.Values = map[string]string{}
	}
	if delivery.Earlier == nil {
		delivery.Earlier = map[string][]string{}
	}
	delivery.Values[name] = value
	if len(earlier) > 0 {
		delivery.Earlier[name] = earlier[max(0, len(earlier)-maxEarlier):]
	}
}

// Drop takes a variable off the record.
func (d *Delivery) Drop(name string) {
	delete(d.Values, name)
	delete(d.Earlier, name)
}

// Prune drops the deliveries of other budgets that have nothing left.
func (r *Record) Prune(budget string) {
	r.Deliveries = slices.DeleteFunc(r.Deliveries, func(d *Delivery) bool { return len(d.Values) == 0 && d.Budget != budget })
}

// Change describes the last change: "TB_DEADLINE_MS 9500 -> 3325, TB_DB_WAIT unset -> (text)".
func (d *Delivery) Change() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(d.Was)) {
		switch was, now := d.Was[name], d.Values[name]; {
		case now == "":
			parts = append(parts, name+" "+clients.Printable(was)+" -> unset")
		case was == "":
			parts = append(parts, name+" unset -> "+clients.Printable(now))
		default:
			parts = append(parts, name+" "+clients.Printable(was)+" -> "+clients.Printable(now))
		}
	}
	return strings.Join(parts, ", ")
}

// Digest returns a short hash, as the stored formats hold it.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
