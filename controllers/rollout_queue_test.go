package controllers

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestALongQueueAsksNoMoreOftenThanAShortOne(t *testing.T) {
	queue := newRolloutQueue()
	const length = 10_000
	budget := func(i int) types.NamespacedName { return types.NamespacedName{Name: fmt.Sprint(i)} }
	for i := range length {
		queue.join(budget(i))
	}
	perSecond := 0.0
	for i := range length {
		perSecond += 1 / queue.join(budget(i)).Seconds()
	}
	if perSecond < 5 || perSecond > 20 {
		t.Errorf("the queue asks %.0f times a second, want about 10", perSecond)
	}
	for i := range length {
		queue.leave(budget(i))
	}
	if alone := queue.join(budget(0)); alone > 5*time.Second {
		t.Errorf("a budget that waits alone asks again after %s", alone)
	}
}
