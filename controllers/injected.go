package controllers

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/delivery"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/settings"
)

const reasonDelivered = "Delivered"

// injected returns the Injected condition. docs/delivery.md explains each reason.
func injected(result *evaluate.Result, holds []delivery.Hold) metav1.Condition {
	switch {
	case !result.Valid():
		return condition(v1alpha1.ConditionInjected, metav1.ConditionFalse, "SpecInvalid", "Nothing is delivered while the spec has an error. The last good values stay in place")
	case result.Mode() == v1alpha1.ModeAudit:
		return condition(v1alpha1.ConditionInjected, metav1.ConditionFalse, "AuditMode", "Nothing is written in Audit mode. The report shows what mode: Enforce would write")
	case len(holds) > 0:
		return condition(v1alpha1.ConditionInjected, metav1.ConditionFalse, string(holds[0].Reason), describeHolds(holds))
	case !slices.ContainsFunc(result.Services, isWritten):
		return condition(v1alpha1.ConditionInjected, metav1.ConditionTrue, "NothingToDeliver", "No workload is named to be written")
	default:
		return condition(v1alpha1.ConditionInjected, metav1.ConditionTrue, reasonDelivered, "Every named workload runs the current values")
	}
}

func isWritten(service evaluate.Service) bool {
	return len(service.ConfigMaps) > 0 || slices.ContainsFunc(service.Targets, (*settings.Target).Writable)
}

// describeHolds shows the first causes, and the first waits that follow from them.
func describeHolds(holds []delivery.Hold) string {
	const maxOfEach = 3
	var messages []string
	shown := map[bool]int{}
	for _, hold := range holds {
		if shown[hold.IsWait]++; shown[hold.IsWait] <= maxOfEach {
			messages = append(messages, hold.Message)
		}
	}
	if more := len(holds) - len(messages); more > 0 {
		messages = append(messages, fmt.Sprintf("And %d more", more))
	}
	return strings.Join(messages, ". ")
}
