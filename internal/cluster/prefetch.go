package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// maxLeftOut bounds the names in a list's selector, which goes into a URL.
const maxLeftOut = 100

func (l *Lookup) prefetchOnce(namespace string) {
	done, first := l.mirror.fetches.beginPrefetch(namespace)
	if first {
		l.prefetch(namespace)
		close(done)
	}
	select {
	case <-done:
	case <-l.ctx.Done():
	}
}

// prefetch lists the ConfigMaps of a namespace that hold workloads' variables, to
// spare a request for each. The others may be large, so they are left out by name.
func (l *Lookup) prefetch(namespace string) {
	ctx, cancel := context.WithTimeout(l.ctx, requestTimeout)
	defer cancel()
	stubs := l.mirror.Find(objects.KindConfigMap, unfetchedKey(namespace))
	var leftOut []fields.Selector
	for _, stub := range stubs {
		name := stub.Metadata().Name
		if !slices.ContainsFunc(objects.Referencing(l, namespace, name), func(w *objects.Workload) bool { return !slices.Contains(w.Pod.Mounted, name) }) {
			leftOut = append(leftOut, fields.OneTermNotEqualSelector("metadata.name", name))
		}
	}
	if len(leftOut) > maxLeftOut || len(stubs)-len(leftOut) < 2 {
		return
	}
	selector := client.MatchingFieldsSelector{Selector: fields.AndSelectors(leftOut...)}
	// If this fails, each is fetched on its own, which reports what is wrong.
	_ = eachPage(func(token string) (string, error) {
		var page corev1.ConfigMapList
		if err := l.mirror.Client.List(ctx, &page, client.InNamespace(namespace), selector, client.Limit(pageSize), client.Continue(token)); err != nil {
			return "", err
		}
		for i := range page.Items {
			l.mirror.fill(&page.Items[i])
		}
		return page.Continue, nil
	})
}
