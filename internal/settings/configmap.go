package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/podenv"
)

// ConfigMapTarget is the ConfigMap that holds a service's settings in one namespace.
type ConfigMapTarget struct {
	objects.Ref
	Service *chain.Service
	// Existing is nil until the ConfigMap has been created.
	Existing *objects.ConfigMap
	// Blocked says why it may not be written, if so.
	Blocked  string
	Settings []Setting

	Budget string
	// revision is the one that it has once it is as it should be.
	revision int
	// allCurrent is true if every pod that reads it is known to have its present values.
	allCurrent bool
}

// ConfigMapName returns the name that Git must reference.
func ConfigMapName(budget, service string) string {
	name := budget + "-" + service
	if len(name) <= validation.DNS1123SubdomainMaxLength {
		return name
	}
	return strings.TrimRight(name[:200], "-.") + "-" + ownership.Digest(name)
}

// InspectConfigMap compares the service's ConfigMap in a namespace with what it
// should hold. hosts are the named containers there.
func (s Site) InspectConfigMap(namespace string, hosts []WorkloadContainer) *ConfigMapTarget {
	t := &ConfigMapTarget{
		Ref:     objects.Ref{Kind: objects.KindConfigMap, Namespace: namespace, Name: ConfigMapName(s.Budget.Name, s.Service.Name)},
		Service: s.Service,
		Budget:  ownership.BudgetID(s.Budget.Namespace, s.Budget.Name),
	}
	t.Existing = objects.Get[*objects.ConfigMap](s.Lookup, t.Kind, t.Namespace, t.Name)
	t.Blocked = t.blocked(s.Lookup)
	record := &ownership.Record{}
	if t.Existing != nil {
		record = ownership.ReadRecord(&t.Existing.Meta)
	}
	for _, variable := range s.Variables {
		setting := Setting{Variable: variable}
		if t.Existing != nil {
			setting.Present, _ = podenv.DataValue(t.Existing, variable.Name)
		}
		switch holder := record.Holder("", variable.Name); {
		case setting.Present.Text != "" && (t.Blocked != "" || holder == nil || holder.Values[variable.Name] != setting.Present.Text):
			setting.State = Foreign
			if !s.mayRead(&t.Existing.Meta, variable) && (t.Blocked != "" || !t.hasConsent(s, hosts)) {
				setting.Present = concealed(setting.Present)
			}
		case variable.Shared && slices.ContainsFunc(hosts, func(h WorkloadContainer) bool { return h.environment(s.Lookup).Inherited(variable.Name, t.Name).Set }):
			setting.State, setting.withheld = Unreached, true
		case setting.Present.Text == variable.Value:
			setting.State, setting.NeedsAdoption = Current, holder.Budget != t.Budget
		case !setting.Present.Set && slices.Contains(s.Unusable, variable):
			setting.State = Unusable
		case variable.NeedsConsent() && !t.hasConsent(s, hosts):
			setting.State = Refused
		case !setting.Present.Set && variable.Shared && t.mayShadowSecret(s.Lookup, variable):
			setting.State = MayShadowSecret
		default:
			setting.State = Pending
		}
		t.Settings = append(t.Settings, setting)
	}
	present := record.Delivery(t.Budget, "").Revision
	t.allCurrent = !slices.ContainsFunc(objects.Referencing(s.Lookup, t.Namespace, t.Name), func(w *objects.Workload) bool {
		checksum, hasChecksum := ReadChecksums(&w.Pod)[t.Name]
		return !hasChecksum || checksum.Revision < present || !w.PodOwner(s.Lookup).Progress.Uniform()
	})
	t.revision = t.Edit(time.Time{}).Record.Delivery(t.Budget, "").Revision
	return t
}

// hasConsent asks every workload that would get a variable, named or not. Where
// there is none, as with a CronJob, the ConfigMap's own annotation answers.
func (t *ConfigMapTarget) hasConsent(site Site, hosts []WorkloadContainer) bool {
	readers := objects.Referencing(site.Lookup, t.Namespace, t.Name)
	for _, host := range hosts {
		readers = append(readers, host.Workload)
	}
	if len(readers) == 0 {
		return t.Existing != nil && ownership.Accepts(&t.Existing.Meta, site.Budget.Namespace)
	}
	return !slices.ContainsFunc(readers, func(w *objects.Workload) bool { return !ownership.Accepts(&w.Meta, site.Budget.Namespace) })
}

// mayShadowSecret asks every container that would get a variable, named or not.
func (t *ConfigMapTarget) mayShadowSecret(lookup objects.Lookup, variable *clients.Variable) bool {
	for _, workload := range objects.Referencing(lookup, t.Namespace, t.Name) {
		for i := range workload.Pod.Containers {
			host := WorkloadContainer{Workload: workload, Container: &workload.Pod.Containers[i]}
			if host.environment(lookup).Takes(t.Name, variable) && host.mayShadowSecret(variable) {
				return true
			}
		}
	}
	return false
}

func (t *ConfigMapTarget) blocked(lookup objects.Lookup) string {
	if t.Existing == nil {
		if !lookup.Live() {
			return ""
		}
		return lookup.Unreadable(t.Kind, t.Namespace)
	}
	if !podenv.IsDelivered(t.Existing) {
		return "it exists without the label " + v1alpha1.ManagedLabel + "=true, so it is someone else's"
	}
	for _, delivery := range ownership.ReadRecord(&t.Existing.Meta).Deliveries {
		if delivery.Budget != t.Budget && ownership.EnforcedClaim(lookup, delivery.Budget) != nil {
			return "budget " + delivery.Budget + " writes it"
		}
	}
	return t.Existing.Problem
}

func (t *ConfigMapTarget) setting(variable *clients.Variable) Setting {
	return t.Settings[slices.IndexFunc(t.Settings, func(s Setting) bool { return s.Variable == variable })]
}

// ConfigMapEdit is what a ConfigMap should become.
type ConfigMapEdit struct {
	Data   map[string]string
	Record *ownership.Record
	// Needed is false if the ConfigMap is that already.
	Needed bool
}

// Edit returns what the ConfigMap should become.
func (t *ConfigMapTarget) Edit(now time.Time) ConfigMapEdit {
	edit := ConfigMapEdit{Data: map[string]string{}, Record: &ownership.Record{}}
	if t.Existing != nil {
		maps.Insert(edit.Data, t.Existing.Data.All())
		edit.Record = ownership.ReadRecord(&t.Existing.Meta)
	}
	if t.Blocked != "" {
		return edit
	}
	was := map[string]string{}
	delivery := edit.Record.Delivery(t.Budget, "")
	for name, value := range delivery.Values {
		if edit.Data[name] == value && !slices.ContainsFunc(t.Settings, func(s Setting) bool { return s.Name == name && !s.withheld }) {
			was[name] = value
			delete(edit.Data, name)
			delivery.Drop(name)
		}
	}
	isNew := len(was) > 0 // Putting back a key that someone has removed is no reason to restart.
	for _, setting := range t.Settings {
		if setting.State == Pending {
			isNew = isNew || delivery.Values[setting.Name] != setting.Value
			was[setting.Name], edit.Data[setting.Name] = setting.Present.Text, setting.Value
		}
		if setting.State == Pending || setting.NeedsAdoption {
			edit.Record.Hold(t.Budget, "", setting.Name, setting.Value)
			edit.Needed = true
		}
	}
	if len(was) > 0 {
		delivery.At, delivery.Was, edit.Needed = now, was, true
	}
	if isNew && t.Existing != nil {
		delivery.Revision++
		delivery.Ranges = t.ranges(delivery.Ranges)
	}
	edit.Record.Prune(t.Budget)
	return edit
}

// ranges widens the ranges of the limits by their present values, or starts anew if no pod has older ones.
// A pod can start between the write of a ConfigMap and that of its checksum, so the checksum does not tell all.
func (t *ConfigMapTarget) ranges(before map[string][2]string) map[string][2]string {
	ranges := map[string][2]string{}
	for _, setting := range t.Settings {
		if !setting.Present.Set || !setting.HoldsOneNumber() || !setting.Legible() {
			continue
		}
		texts := []string{setting.Present.Text}
		if known, has := before[setting.Name]; has && !t.allCurrent {
			texts = append(texts, known[:]...)
		}
		slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(setting.Number(a), setting.Number(b)) })
		ranges[setting.Name] = [2]string{texts[0], texts[len(texts)-1]}
	}
	return ranges
}

// After returns the ConfigMap as an edit leaves it.
func (t *ConfigMapTarget) After(edit ConfigMapEdit) *objects.ConfigMap {
	return &objects.ConfigMap{
		Meta: objects.Meta{
			Ref:         t.Ref,
			Labels:      objects.NewPairs(map[string]string{v1alpha1.ManagedLabel: "true"}),
			Annotations: objects.NewPairs(map[string]string{v1alpha1.RecordAnnotation: edit.Record.String()}),
		},
		Data: objects.NewPairs(edit.Data),
	}
}
