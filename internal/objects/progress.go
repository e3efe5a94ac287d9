package objects

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Progress is how far a workload's pods have followed its template.
type Progress struct {
	// MayHavePods is false until the workload's controller has first reported on it.
	MayHavePods bool
	// Observed is true when that controller has seen the current spec.
	Observed bool
	// Completed is true if it says that the last rollout ended, whatever became of a pod later.
	Completed bool
	// These count pods. Existing leaves out those that are terminating.
	Desired, Existing, Updated, Ready, Available int32
	// Held says what keeps the pods from being replaced, if anything does.
	Held Hold
}

// Uniform reports whether no pod has an older template.
func (p Progress) Uniform() bool { return p.Observed && p.Updated >= p.Existing }

// Replaced reports whether all the pods that are wanted exist, with the current template.
func (p Progress) Replaced() bool { return p.Uniform() && p.Updated >= p.Desired }

// Done reports whether the rollout has ended: it passes the test of kubectl rollout status, or once did.
func (p Progress) Done() bool { return p.Replaced() && (p.Completed || p.Available >= p.Desired) }

// Hold is a reason why a workload does not roll.
type Hold string

// The holds.
const (
	HoldPaused    Hold = "it is paused"
	HoldOnDelete  Hold = "its update strategy is OnDelete, so its pods must be deleted"
	HoldPartition Hold = "its rollingUpdate.partition keeps old pods"
	HoldStuck     Hold = "its rollout has passed its progress deadline"
	HoldQuota     Hold = "a ResourceQuota keeps its new pods from being created"
	HoldRefused   Hold = "the API server refuses to create its new pods"
)

func deploymentProgress(deployment *appsv1.Deployment) Progress {
	status := &deployment.Status
	progress := Progress{
		MayHavePods: status.ObservedGeneration > 0 || status.Replicas > 0,
		Observed:    status.ObservedGeneration >= deployment.Generation,
		Desired:     ptr.Deref(deployment.Spec.Replicas, 1),
		Existing:    status.Replicas,
		Updated:     status.UpdatedReplicas,
		Ready:       status.ReadyReplicas,
		Available:   status.AvailableReplicas,
	}
	var stuck, refused Hold
	for _, condition := range status.Conditions {
		failsToCreate := condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue
		switch {
		case condition.Reason == "NewReplicaSetAvailable":
			progress.Completed = true
		case condition.Reason == "ProgressDeadlineExceeded":
			stuck = HoldStuck
		case failsToCreate && strings.Contains(condition.Message, "quota"):
			refused = HoldQuota
		case failsToCreate:
			refused = HoldRefused
		}
	}
	switch {
	case deployment.Spec.Paused:
		progress.Held = HoldPaused
	case !progress.Observed: // The conditions are those of the last spec.
	case refused != "":
		progress.Held = refused
	default:
		progress.Held = stuck
	}
	return progress
}

func statefulSetProgress(set *appsv1.StatefulSet) Progress {
	spec, status := &set.Spec, &set.Status
	progress := Progress{
		MayHavePods: status.ObservedGeneration > 0 || status.Replicas > 0,
		Observed:    status.ObservedGeneration >= set.Generation,
		Desired:     ptr.Deref(spec.Replicas, 1),
		Existing:    status.Replicas,
		Updated:     status.UpdatedReplicas,
		Ready:       status.ReadyReplicas,
		Available:   status.ReadyReplicas,
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil && ptr.Deref(rolling.Partition, 0) > 0 {
		progress.Held = HoldPartition
	}
	if spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		progress.Held = HoldOnDelete
	}
	return progress
}

func daemonSetProgress(set *appsv1.DaemonSet) Progress {
	status := &set.Status
	progress := Progress{
		MayHavePods: status.ObservedGeneration > 0 || status.CurrentNumberScheduled > 0,
		Observed:    status.ObservedGeneration >= set.Generation,
		Desired:     status.DesiredNumberScheduled,
		Existing:    status.CurrentNumberScheduled,
		Updated:     status.UpdatedNumberScheduled,
		Ready:       status.NumberReady,
		Available:   status.NumberAvailable,
	}
	if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		progress.Held = HoldOnDelete
	}
	return progress
}
