package cluster

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

var troubles = []string{"CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "CreateContainerConfigError"}

// Pods lists a workload's pods live. They are not watched, because they matter only while a change
// rolls out. Those that are alike are kept once, so a DaemonSet costs no more than a page.
func (m *Mirror) Pods(ctx context.Context, workload *objects.Workload) (objects.PodList, error) {
	selector, err := labels.Parse(workload.Selector)
	if err != nil || workload.Selector == "" {
		return objects.PodList{}, err
	}
	groups := podGroups{positions: map[string]int{}}
	err = eachPage(func(token string) (string, error) {
		var page corev1.PodList
		err := m.Client.List(ctx, &page, client.InNamespace(workload.Namespace), client.MatchingLabelsSelector{Selector: selector}, client.Limit(pageSize), client.Continue(token))
		for i := range page.Items {
			if pod := &page.Items[i]; belongsTo(pod, workload) && !hasEnded(pod) {
				groups.add(pod)
			}
		}
		return page.Continue, err
	})
	return groups.PodList, err
}

type podGroups struct {
	objects.PodList
	// positions finds a group by its JSON, without its age.
	positions map[string]int
}

func (g *podGroups) add(pod *corev1.Pod) {
	group := objects.PodGroup{Pod: variablesOf(pod), Ready: isReady(pod), Terminating: pod.DeletionTimestamp != nil}
	key, _ := json.Marshal(group) //nolint:errchkjson // It holds plain values only.
	group.Oldest = pod.CreationTimestamp.Time
	key = append(key, pod.Annotations[v1alpha1.ChecksumAnnotation]...)
	if position, known := g.positions[string(key)]; !known {
		g.positions[string(key)] = len(g.Groups)
		g.Groups = append(g.Groups, group)
	} else if group.Oldest.Before(g.Groups[position].Oldest) {
		g.Groups[position].Oldest = group.Oldest
	}
	if group.Terminating {
		return
	}
	g.Count++
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && slices.Contains(troubles, waiting.Reason) {
			g.Trouble = waiting.Reason
		}
	}
}

// variablesOf keeps what tells a pod's variables.
func variablesOf(pod *corev1.Pod) objects.Pod {
	checksum := map[string]string{v1alpha1.ChecksumAnnotation: pod.Annotations[v1alpha1.ChecksumAnnotation]}
	return objects.NewPod(&metav1.ObjectMeta{Annotations: checksum}, &pod.Spec)
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// belongsTo leaves out the pods of a canary or a job with the same labels, which
// no change to this workload would ever replace.
func belongsTo(pod *corev1.Pod, workload *objects.Workload) bool {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return false
	}
	if owner.Kind != "ReplicaSet" {
		return owner.Kind == string(workload.Kind) && owner.Name == workload.Name
	}
	hash := pod.Labels["pod-template-hash"]
	if workload.Kind == objects.KindRollout {
		hash = pod.Labels["rollouts-pod-template-hash"]
	}
	// A ReplicaSet's name is cut short to fit its hash.
	return owner.Name == workload.Name[:min(len(workload.Name), max(253-len(hash)-1, 0))]+"-"+hash
}
