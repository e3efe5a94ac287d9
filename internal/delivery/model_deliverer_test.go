package delivery_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/delivery"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/patch"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
	"timeoutbudget.dev/timeoutbudget/internal/spectest"
)

var delivererHistories = flag.Int("histories", 1200, "how many histories go through the whole of delivery")

const namespace = "shop"

// store is the model as the operator's cache has it.
type store struct{ *objects.Store }

func (store) Live() bool                             { return true }
func (store) Holds(objects.Kind) bool                { return true }
func (store) Unreadable(objects.Kind, string) string { return "" }

// deliverer runs the real Deliverer, and is the cluster that it writes to.
type deliverer struct {
	*world
	blind blindSpot
	store store
	real  *delivery.Deliverer
	// records holds each workload's record annotation, and configMaps the ConfigMap that delivers to a service, if one does.
	records    map[*workload]string
	configMaps [services]string
	specs      map[string]*v1alpha1.TimeoutBudget
	// active holds the budgets that are being reconciled, the innermost last.
	active     []*budget
	writesLeft int
}

func newDeliverer(w *world, blind blindSpot) operator {
	d := &deliverer{
		world: w, blind: blind, store: store{objects.NewStore()}, records: map[*workload]string{}, specs: map[string]*v1alpha1.TimeoutBudget{},
	}
	for service := range services {
		writers := slices.DeleteFunc(slices.Clone(w.budgets), func(b *budget) bool { return !b.writes(service) })
		if len(writers) == 1 && w.chance(0.4) {
			d.configMaps[service] = settings.ConfigMapName(writers[0].name, serviceName(service))
		}
		if w.hasServices {
			d.store.Put(&objects.Service{Meta: meta(objects.KindService, serviceName(service)), Selector: labelsOf(service)})
		}
	}
	for _, workload := range w.workloads {
		workload.spec = objects.Pod{Labels: labelsOf(workload.service), Containers: []objects.Container{{Name: "app"}}}
		if name := d.configMaps[workload.service]; name != "" {
			workload.spec.Containers[0].EnvFrom = []objects.EnvSource{{ConfigMap: name, Optional: true}}
		}
		for i := range workload.pods {
			workload.pods[i].spec = workload.spec
		}
	}
	return d
}

func serviceName(service int) string { return fmt.Sprint("s", service) }

func labelsOf(service int) objects.Pairs {
	return objects.NewPairs(map[string]string{"app": serviceName(service)})
}

func meta(kind objects.Kind, name string) objects.Meta {
	return objects.Meta{Ref: objects.Ref{Kind: kind, Namespace: namespace, Name: name}}
}

func variableName(variable int) string {
	switch {
	case variable == deadline:
		return "TB_DEADLINE_MS"
	case variable < attemptsOf(0):
		return fmt.Sprintf("TB_S%d_TIMEOUT_MS", variable-timeoutOf(0))
	default:
		return fmt.Sprintf("TB_S%d_MAX_ATTEMPTS", variable-attemptsOf(0))
	}
}

func (d *deliverer) newSpec(b *budget) *v1alpha1.TimeoutBudget {
	spec := &v1alpha1.TimeoutBudget{Spec: v1alpha1.Spec{Budget: "1h", Mode: v1alpha1.ModeEnforce}}
	spec.Namespace, spec.Name = namespace, b.name
	for i, service := range b.path {
		entry := v1alpha1.Entry{Name: v1alpha1.Name(serviceName(service)), Timeout: spectest.Millis[v1alpha1.Timeout](b.applied.timeouts[service])}
		switch {
		case i == len(b.path)-1 && b.readsLast:
			entry.Inject = v1alpha1.InjectNone
		case d.configMaps[service] != "":
			entry.Inject = v1alpha1.InjectConfigMap
		}
		for _, workload := range d.workloads {
			if name := workload.name; workload.service == service {
				if b.misspelt == service {
					name += "x"
				}
				entry.Workloads = append(entry.Workloads, v1alpha1.WorkloadReference{Name: v1alpha1.ObjectName(name)})
			}
		}
		if i+1 < len(b.path) {
			entry.Calls = []v1alpha1.Call{{To: v1alpha1.Name(serviceName(b.path[i+1]))}}
			if b.applied.retrying == service {
				entry.Calls[0].Retry = &v1alpha1.Retry{MaxAttempts: 2, When: []v1alpha1.Failure{v1alpha1.FailureConnect}}
			}
		}
		spec.Spec.Chain = append(spec.Spec.Chain, entry)
	}
	return spec
}

// publish brings a workload's object up to date, and works out as the kubelet does what its new pods get.
func (d *deliverer) publish(workload *workload) {
	object := &objects.Workload{Meta: meta(objects.KindDeployment, workload.name), Pod: workload.spec, Progress: workload.progress}
	object.TemplateDigest = uint64(workload.revision)
	object.Annotations = objects.NewPairs(map[string]string{v1alpha1.RecordAnnotation: d.records[workload]})
	d.store.Put(object)
	configMap := objects.Get[*objects.ConfigMap](d.store, objects.KindConfigMap, namespace, d.configMaps[workload.service])
	var template values
	for variable := range template {
		text := ""
		if entry, _ := workload.spec.Containers[0].Variable(variableName(variable)); entry != nil {
			text = entry.Value
		} else if configMap != nil {
			text = configMap.Data.Get(variableName(variable))
		}
		number, _ := strconv.Atoi(text) // Nothing is 0.
		template[variable] = chain.Millis(number)
	}
	d.setTemplate(workload, template)
}

func (d *deliverer) setEnv(workload *workload, variable int, value chain.Millis) {
	container, name := workload.spec.Containers[0], variableName(variable)
	container.Env = slices.DeleteFunc(slices.Clone(container.Env), func(v objects.EnvVar) bool { return v.Name == name })
	if value != 0 {
		container.Env = append(container.Env, objects.EnvVar{Name: name, Value: fmt.Sprint(int64(value)), Manager: "kubectl-set"})
	}
	workload.spec.Containers = []objects.Container{container}
	d.publish(workload)
}

func (d *deliverer) reconcile(b *budget, writes int) (pending bool) {
	for _, b := range d.budgets {
		spec := d.newSpec(b)
		d.specs[ownership.BudgetID(namespace, b.name)] = spec
		d.store.Put(evaluate.Claim(spec))
	}
	for _, workload := range d.workloads {
		d.publish(workload)
	}
	if d.real == nil {
		d.real = &delivery.Deliverer{Cluster: d, Clock: d.world, MaxRollouts: 1 + d.IntN(4)}
	}
	d.writesLeft = writes
	before := d.counts.writes
	outcome := d.deliver(b)
	if writes != unkilled {
		d.real = nil
	}
	return outcome.Plan.Unwritten || d.counts.writes != before || len(outcome.Delivered) > 0
}

func (d *deliverer) deliver(b *budget) delivery.Outcome {
	d.active = append(d.active, b)
	defer func() { d.active = d.active[:len(d.active)-1] }()
	outcome := d.real.Deliver(context.Background(), d.specs[ownership.BudgetID(namespace, b.name)], delivery.Cache{
		Tracked: d.store, Untracked: d.store, Err: func() error { return nil },
		Budget: func(id string) *v1alpha1.TimeoutBudget {
			if d.blind == otherBudgets {
				return nil
			}
			return d.specs[id]
		},
	})
	if !outcome.Result.Valid() {
		d.failf("the model's budget is invalid: %s", outcome.Result.SpecError().Message)
	}
	if slices.ContainsFunc(outcome.Plan.Holds, func(hold delivery.Hold) bool { return hold.IsWait }) {
		d.counts.holds++
	}
	return outcome
}

// meanwhile lets another worker deliver another budget while a request is under way.
func (d *deliverer) meanwhile() {
	if other := d.budgets[d.IntN(len(d.budgets))]; d.chance(0.3) && !slices.Contains(d.active, other) {
		d.deliver(other)
	}
}

func (d *deliverer) find(ref objects.Ref) *workload {
	return d.workloads[slices.IndexFunc(d.workloads, func(w *workload) bool { return w.name == ref.Name })]
}

var errRefused = apierrors.NewForbidden(schema.GroupResource{}, "", nil)

func (*deliverer) Refresh(context.Context, objects.Ref) (bool, error) { return false, nil }

func (*deliverer) IsCurrent(context.Context, *v1alpha1.TimeoutBudget) (bool, error) { return true, nil }

func (d *deliverer) Pods(_ context.Context, object *objects.Workload) (list objects.PodList, _ error) {
	for _, pod := range d.find(object.Ref).pods {
		if !pod.terminating {
			list.Count++
		}
		if pod.ready || d.blind != unreadyPods {
			list.Groups = append(list.Groups, objects.PodGroup{Pod: pod.spec, Ready: pod.ready, Terminating: pod.terminating, Oldest: pod.created})
		}
	}
	d.meanwhile()
	return list, nil
}

func (d *deliverer) Apply(_ context.Context, edit *patch.Edit) error {
	d.meanwhile()
	workload := d.find(edit.Workload.Ref)
	if d.writesLeft--; d.writesLeft < 0 || workload.refuses {
		return errRefused
	}
	if d.store.Get(edit.Workload.Ref) != objects.Object(edit.Workload) {
		return apierrors.NewConflict(schema.GroupResource{}, workload.name, nil)
	}
	workload.spec, d.records[workload] = edit.After().Pod, edit.Record.String()
	if edit.Checksums != "" {
		workload.spec.Annotations = objects.NewPairs(map[string]string{v1alpha1.ChecksumAnnotation: edit.Checksums})
	}
	if edit.Restarts() {
		d.restart(d.active[len(d.active)-1], workload)
	}
	d.publish(workload)
	d.check(false)
	return nil
}

func (d *deliverer) ApplyConfigMap(_ context.Context, target *settings.ConfigMapTarget, edit settings.ConfigMapEdit) error {
	d.meanwhile()
	if d.writesLeft--; d.writesLeft < 0 {
		return errRefused
	}
	d.store.Put(target.After(edit))
	for _, workload := range d.workloads {
		if d.configMaps[workload.service] == target.Name {
			d.publish(workload)
		}
	}
	d.check(false)
	return nil
}
