package delivery

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// Reason is that of the Injected condition. docs/delivery.md explains each.
type Reason string

// The reasons for which a budget is not delivered.
const (
	ReadOnly      Reason = "ReadOnly"
	Paused        Reason = "Paused"
	WaiverExpired Reason = "WaiverExpired"
	LargeCut      Reason = "LargeCut"
	WriteFailed   Reason = "WriteFailed"
	BackOff       Reason = "BackOff"
	Retrying      Reason = "Retrying"
	RolloutLimit  Reason = "RolloutLimit"

	WaitingForNeighbour Reason = "WaitingForNeighbour"
	HeldForNeighbour    Reason = "HeldForNeighbour"
	NoSafeOrder         Reason = "NoSafeOrder"

	WorkloadUnreached      Reason = "WorkloadUnreached"
	NoConsent              Reason = "NoConsent"
	SecretMaySet           Reason = "SecretMaySet"
	SettingConflict        Reason = "SettingConflict"
	SettingOverridden      Reason = "SettingOverridden"
	ConfigMapBlocked       Reason = "ConfigMapBlocked"
	ConfigMapNotReferenced Reason = "ConfigMapNotReferenced"

	RollingOut      Reason = "RollingOut"
	PodsUnavailable Reason = "PodsUnavailable"
	PodsDiffer      Reason = "PodsDiffer"
	CrashLooping    Reason = "CrashLooping"
)

var stalledReasons = map[objects.Hold]Reason{
	objects.HoldPaused:    "WorkloadPaused",
	objects.HoldOnDelete:  "OnDelete",
	objects.HoldPartition: "Partitioned",
	objects.HoldStuck:     "RolloutStuck",
	objects.HoldQuota:     "QuotaExceeded",
	objects.HoldRefused:   "PodsRefused",
}

// Hold says why something is not delivered.
type Hold struct {
	Reason  Reason
	Message string
	// IsWait is true if the cause lies with another workload.
	IsWait bool
	// Passing is true if it ends by itself, in the ordinary course of a rollout.
	Passing bool
	// RetryAfter is how soon to look again, where no event would tell of its end. 0 is never.
	RetryAfter time.Duration
}

func holdf(reason Reason, format string, args ...any) Hold {
	return Hold{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (h Hold) passing() Hold {
	h.Passing = true
	return h
}

func (h Hold) retryAfter(delay time.Duration) Hold {
	h.RetryAfter = delay
	return h
}

// lastInjected returns the Injected condition, or nil if it is not that of this generation.
func lastInjected(budget *v1alpha1.TimeoutBudget) *metav1.Condition {
	injected := meta.FindStatusCondition(budget.Status.Conditions, v1alpha1.ConditionInjected)
	if injected == nil || injected.ObservedGeneration != budget.Generation {
		return nil
	}
	return injected
}

// lastReason returns the reason that Injected has for this generation, or "".
func lastReason(budget *v1alpha1.TimeoutBudget) Reason {
	if injected := lastInjected(budget); injected != nil {
		return Reason(injected.Reason)
	}
	return ""
}
