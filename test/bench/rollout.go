package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/test/controlplane"
)

// podListsMetric is the API server's. Of its clients here, only the operator lists pods in a namespace.
var podListsMetric = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="pods",scope="namespace",subresource="",verb="LIST".*\} (\S+)$`)

// rollOut times the first delivery to workloads that all have ready pods.
func (b *operatorBench) rollOut(ctx context.Context) error {
	// The stand-in ends with this step, since nothing rolls later.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	pods, err := startStandIn(ctx, b.Plane, fail)
	if err != nil {
		return err
	}
	started := time.Now()
	if err := b.start(); err != nil {
		return err
	}
	for pods.rollouts().finished < len(pods.served) {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-b.operator.Exited:
			return fmt.Errorf("the operator ended:\n%s", b.operator.Log())
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if err := controlplane.Eventually(func() error { return b.allInjected(ctx) }); err != nil {
		return err
	}
	took, counts := time.Since(started), pods.rollouts()
	writes, reconciles, err := b.counters()
	server, serverErr := b.Kubectl("", "get", "--raw", "/metrics")
	if err := errors.Join(err, serverErr); err != nil {
		return err
	}
	lists := sum(podListsMetric, server)
	if lists == 0 {
		return errors.New("the operator listed no pods, so it ordered no rollout")
	}
	fmt.Printf("With ready pods, %d workloads have rolled %d times after %.0f s, at most %d at once, with %.0f lists of pods, %.0f writes and %.0f reconciles; a peak of %.0f MiB\n",
		len(pods.served), counts.finished, took.Seconds(), counts.mostAtOnce, lists, writes, reconciles, b.peakMiB())
	return nil
}

func (b *operatorBench) allInjected(ctx context.Context) error {
	var list v1alpha1.TimeoutBudgetList
	if err := b.Client.List(ctx, &list); err != nil {
		return err
	}
	for _, budget := range list.Items {
		if !meta.IsStatusConditionTrue(budget.Status.Conditions, v1alpha1.ConditionInjected) {
			return fmt.Errorf("%s is not delivered: %v", budget.Name, meta.FindStatusCondition(budget.Status.Conditions, v1alpha1.ConditionInjected))
		}
	}
	return nil
}
