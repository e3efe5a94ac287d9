package evaluate

import (
	"fmt"
	"slices"
	"strings"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
	"timeoutbudget.dev/timeoutbudget/internal/proxy"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

// serviceHosts is the containers that run a service.
type serviceHosts struct {
	// named are written, and selected only read.
	named, selected []settings.WorkloadContainer
}

// findHosts finds the containers that an entry names, and the others that its Service sends calls to.
func (o *observer) findHosts(service *Service, endpoint *proxy.Endpoint) serviceHosts {
	named := o.named(service, endpoint)
	return serviceHosts{named: named, selected: o.selected(service, endpoint, named)}
}

// noteUnread notes a workload whose limits are not known, unless the budget waives the rule that reports it.
func (o *observer) noteUnread(service *Service, rule *rules.Rule, cause diag.Cause, message string) {
	if service.hasUnread = true; !o.result.Waives(rule, service.Name, cause) {
		service.Unread = append(service.Unread, message)
	}
}

func (o *observer) holdsWorkloads() bool {
	return slices.ContainsFunc(objects.WorkloadKinds, o.lookup.Holds)
}

func (o *observer) consentFix(whom string) string {
	return fmt.Sprintf("annotate %s with %s: %s", whom, v1alpha1.AcceptFromAnnotation, o.result.Budget.Namespace)
}

// named returns the containers that the entry names, and reports those that it cannot have.
func (o *observer) named(service *Service, endpoint *proxy.Endpoint) (hosts []settings.WorkloadContainer) {
	for i, reference := range service.Spec.Workloads {
		ref := ownership.WorkloadRef(o.result.Budget.Namespace, service.Spec, reference)
		at := service.Field(diag.Path("workloads").Index(i))
		missing := func(message, fix string) {
			service.Unreached = append(service.Unreached, message)
			o.noteUnread(service, rules.WorkloadNotFound, "", message)
			o.note(diag.NoWorkload, service.Service, message, fix, at)
		}
		workload, _ := o.lookup.Get(ref).(*objects.Workload)
		switch {
		case workload == nil && o.noteUnreadable(service.Service, ref.Namespace, ref.Kind):
			service.Unreached = append(service.Unreached, ref.String()+" cannot be read")
			o.noteUnread(service, rules.NotObserved, diag.Unreadable, ref.String()+" cannot be read")
		case workload == nil && !o.holdsWorkloads():
			hosts = append(hosts, standIn(ref, reference))
		case workload == nil && (ref.Namespace == o.result.Budget.Namespace || !o.lookup.Live()):
			missing(ref.String()+" was not found", "correct its kind, name or namespace, or create it; in files, -n places objects that name no namespace")
		case workload == nil || !ownership.MayReadWorkload(workload, o.result.Budget.Namespace): // One message, so that a budget cannot probe what exists elsewhere.
			message := fmt.Sprintf("%s does not accept budgets from namespace %s, or does not exist", ref, o.result.Budget.Namespace)
			service.Unreached = append(service.Unreached, message)
			o.noteUnread(service, rules.NotObserved, diag.NoConsent, message)
			o.note(diag.NoConsent, service.Service, message, o.consentFix("it"), at)
		default:
			reportingLookup{observer: o, service: service.Service}.note(&workload.Meta)
			endpoint.Workloads = append(endpoint.Workloads, workload)
			if container, message, fix := containerOf(workload, string(reference.Container)); container == nil {
				missing(message, fix)
			} else if next := (settings.WorkloadContainer{Workload: workload, Container: container}); !slices.Contains(hosts, next) {
				hosts = append(hosts, next)
			}
		}
	}
	return hosts
}

// standIn is an empty workload, for files that hold none: what would be written
// can still be shown, and compared with what other budgets want.
func standIn(ref objects.Ref, reference v1alpha1.WorkloadReference) settings.WorkloadContainer {
	workload := &objects.Workload{Meta: objects.Meta{Ref: ref}, IsPlaceholder: true}
	workload.Pod.Containers = []objects.Container{{Name: string(reference.Container)}}
	return settings.WorkloadContainer{Workload: workload, Container: &workload.Pod.Containers[0]}
}

func containerOf(workload *objects.Workload, name string) (container *objects.Container, problem, fix string) {
	if workload.TemplateFrom != "" {
		return nil, fmt.Sprintf("%s has no pod template of its own: it borrows that of Deployment %s", workload.Ref, workload.TemplateFrom), "name that Deployment instead"
	}
	candidates := ownership.Candidates(workload, name)
	if len(candidates) == 1 {
		return candidates[0], "", ""
	}
	var names []string
	for _, container := range workload.Pod.Containers {
		names = append(names, container.Name)
	}
	problem = fmt.Sprintf("%s has %d containers, and none is named in the budget", workload.Ref, len(names))
	if name != "" {
		problem = fmt.Sprintf("%s has no container %s", workload.Ref, name)
	}
	return nil, problem, "set container to one of: " + strings.Join(names, ", ")
}

// selected returns the containers behind the entry's Service that the budget does not name, such as a canary's.
func (o *observer) selected(service *Service, endpoint *proxy.Endpoint, named []settings.WorkloadContainer) (hosts []settings.WorkloadContainer) {
	if endpoint.Service == nil || service.Spec.External {
		return nil
	}
	if o.noteUnreadable(service.Service, endpoint.Namespace, objects.WorkloadKinds...) {
		o.noteUnread(service, rules.NotObserved, diag.Unreadable, fmt.Sprintf("the workloads behind %s cannot be read", endpoint.Service.Ref))
	}
	for _, workload := range objects.Selected(o.lookup, endpoint.Namespace, endpoint.Service.Selector) {
		if len(service.Spec.Workloads) > 0 && o.names(workload.Ref) {
			continue
		}
		if !ownership.MayReadWorkload(workload, o.result.Budget.Namespace) {
			message := fmt.Sprintf("a workload behind %s does not accept budgets from namespace %s", endpoint.Service.Ref, o.result.Budget.Namespace)
			o.noteUnread(service, rules.NotObserved, diag.NoConsent, message)
			o.note(diag.NoConsent, service.Service, message, o.consentFix("each workload behind it"), service.Field("service"))
			continue
		}
		reportingLookup{observer: o, service: service.Service}.note(&workload.Meta)
		endpoint.Workloads = append(endpoint.Workloads, workload)
		for _, container := range ownership.Candidates(workload, containerLike(named, workload)) {
			hosts = append(hosts, settings.WorkloadContainer{Workload: workload, Container: container})
		}
	}
	return hosts
}

// names reports whether any entry names a workload.
func (o *observer) names(workload objects.Ref) bool {
	for _, service := range o.Services {
		for _, reference := range service.Spec.Workloads {
			if ownership.WorkloadRef(o.result.Budget.Namespace, service.Spec, reference) == workload {
				return true
			}
		}
	}
	return false
}

// containerLike returns the name of a named container that another workload has too, or "".
func containerLike(named []settings.WorkloadContainer, workload *objects.Workload) string {
	for _, host := range named {
		if workload.Pod.Container(host.Container.Name) != nil {
			return host.Container.Name
		}
	}
	return ""
}
