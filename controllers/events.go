package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/delivery"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/textfmt"
)

const (
	// maxNote is the API server's limit on the text of an Event.
	maxNote = 1024
	// maxFindingEvents keeps one bad edit from burying all other Events.
	maxFindingEvents = 5
)

var announcedHolds = []delivery.Reason{delivery.WriteFailed, delivery.BackOff, delivery.LargeCut, delivery.HeldForNeighbour, delivery.NoSafeOrder}

// event records an Event on a budget. It does not use client-go's recorder, which
// merges Events that differ only in their text, and drops them in a burst.
func (r *reconciler) event(ctx context.Context, budget *v1alpha1.TimeoutBudget, kind, reason, note string) {
	now := r.clock.Now()
	err := r.mirror.Client.Create(ctx, &eventsv1.Event{
		// kubectl lists Events by name, so the name holds the time.
		ObjectMeta: metav1.ObjectMeta{Namespace: budget.Namespace, Name: fmt.Sprintf("%s.%x", strings.TrimRight(budget.Name[:min(len(budget.Name), 200)], "-."), now.UnixNano())},
		Regarding:  corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Namespace: budget.Namespace, Name: budget.Name, UID: budget.UID},
		EventTime:  metav1.NewMicroTime(now), ReportingController: v1alpha1.FieldManager, ReportingInstance: v1alpha1.FieldManager,
		Action: "Reconcile", Type: kind, Reason: reason, Note: textfmt.Truncate(textfmt.Unwrapped(note), maxNote),
	})
	if err != nil { // The status tells the same, so it is not worth another reconcile.
		log.FromContext(ctx).Error(err, "Cannot record an Event", "reason", reason)
	}
}

// announceWrites records an Event and a log line for each write that changed values.
func (r *reconciler) announceWrites(ctx context.Context, budget *v1alpha1.TimeoutBudget, changes []string) {
	for _, change := range changes {
		log.FromContext(ctx).Info("Delivered", "change", change)
		r.event(ctx, budget, corev1.EventTypeNormal, reasonDelivered, change)
	}
}

// announceStatus records an Event for each error or warning that came, one for
// those that went, and one when a write is held until someone acts.
func (r *reconciler) announceStatus(ctx context.Context, budget *v1alpha1.TimeoutBudget, before *v1alpha1.Status) {
	raised, cleared := onlyIn(budget.Status.Findings, before.Findings), onlyIn(before.Findings, budget.Status.Findings)
	for _, finding := range raised[:min(len(raised), maxFindingEvents)] {
		r.event(ctx, budget, corev1.EventTypeWarning, finding.Rule, finding.Message)
	}
	if len(cleared) > 0 {
		names := make([]string, len(cleared))
		for i, finding := range cleared {
			names[i] = finding.Rule + " on " + finding.Service
		}
		r.event(ctx, budget, corev1.EventTypeNormal, "Resolved", "No longer reported: "+strings.Join(names, ", "))
	}
	was, is := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionInjected), meta.FindStatusCondition(budget.Status.Conditions, v1alpha1.ConditionInjected)
	if slices.Contains(announcedHolds, delivery.Reason(is.Reason)) && (was == nil || was.Reason != is.Reason) {
		r.event(ctx, budget, corev1.EventTypeWarning, is.Reason, is.Message)
	}
}

// onlyIn returns the findings of one list, waived ones aside, whose rule and service the other lacks.
func onlyIn(these, others []v1alpha1.Finding) []v1alpha1.Finding {
	return slices.DeleteFunc(slices.Clone(these), func(finding v1alpha1.Finding) bool {
		return finding.Severity == string(rules.Waived) || slices.ContainsFunc(others, func(other v1alpha1.Finding) bool {
			return other.Rule == finding.Rule && other.Service == finding.Service && other.Severity == finding.Severity
		})
	})
}
