package delivery

import (
	"maps"
	"sync"
	"time"

	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/ownership"
)

const (
	// freeRepeats lets a replace, an undo and a restore in one afternoon all be mended at once.
	freeRepeats = 3
	// freeInBurst is for writes to ever new templates, each within burstGap of the last. No pipeline
	// deploys that fast, so something must be answering each write with a template of its own.
	freeInBurst = 20
	burstGap    = 10 * time.Second

	firstBackOff = 10 * time.Second
	lastBackOff  = 30 * time.Minute
	// forgetRepeats is how long values must last to be no longer thought of as vanishing.
	forgetRepeats = 2 * lastBackOff
)

// backOff bounds how often a workload is restarted for the same values. It counts a write only if it finds
// the same template as the last did: a new template restarts the pods anyway, and must not stay without them.
type backOff struct {
	mutex sync.Mutex
	last  map[backOffKey]lastWrite
	swept time.Time
}

// backOffKey keeps apart the writes of two budgets to one object, which would otherwise never look repeated.
type backOffKey struct {
	object objects.Ref
	budget string
}

// attempt is a write as the back-off compares it. A ConfigMap has no template.
type attempt struct {
	object   objects.Ref
	values   string
	template uint64
}

func (w WorkloadWrite) attempt() attempt {
	return attempt{object: w.Edit.Workload.Ref, values: w.Edit.Digest(), template: w.Edit.Workload.TemplateDigest}
}

func (w ConfigMapWrite) attempt() attempt {
	return attempt{object: w.Target.Ref, values: ownership.Digest(clients.JSON(w.Edit.Data))}
}

// attempts returns those of the change's writes that alter what pods get.
func (c *Change) attempts() (attempts []attempt) {
	for _, write := range c.ConfigMaps {
		attempts = append(attempts, write.attempt())
	}
	for _, write := range c.Workloads {
		if write.Edit.Restarts() {
			attempts = append(attempts, write.attempt())
		}
	}
	return attempts
}

// lastWrite is the last write to a workload, and how often the same values came before it.
type lastWrite struct {
	values         string
	template       uint64
	at             time.Time
	repeats, burst int
}

// followedBy returns the record of the next write.
func (l lastWrite) followedBy(write attempt, now time.Time) lastWrite {
	next := lastWrite{values: write.values, template: write.template, at: now}
	since := now.Sub(l.at)
	if next.values != l.values || since >= forgetRepeats {
		return next
	}
	if next.template == l.template {
		next.repeats = l.repeats + 1
	}
	if since < burstGap {
		next.burst = l.burst + 1
	}
	return next
}

// notBefore returns when a write may be made.
func (l lastWrite) notBefore(write attempt, now time.Time) time.Time {
	switch next := l.followedBy(write, now); {
	case next.repeats > freeRepeats:
		return l.at.Add(min(firstBackOff<<min(l.repeats-freeRepeats, 10), lastBackOff))
	case next.burst > freeInBurst:
		return l.at.Add(firstBackOff)
	default:
		return time.Time{}
	}
}

func (b *backOff) hold(budget string, write attempt, now time.Time) (Hold, bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	until := b.last[backOffKey{write.object, budget}].notBefore(write, now)
	if !until.After(now) {
		return Hold{}, false
	}
	return holdf(BackOff, "Something keeps removing the variables of %s, so they are next written at %s. Find what does it. Where a pipeline replaces a workload, use inject: ConfigMap",
		write.object, until.Format(time.RFC3339)).retryAfter(until.Sub(now)), true
}

func (b *backOff) note(budget string, write attempt, now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.last == nil {
		b.last = map[backOffKey]lastWrite{}
	}
	key := backOffKey{write.object, budget}
	b.last[key] = b.last[key].followedBy(write, now)
	if now.Sub(b.swept) > forgetRepeats {
		b.swept = now
		maps.DeleteFunc(b.last, func(_ backOffKey, last lastWrite) bool { return now.Sub(last.at) > forgetRepeats })
	}
}
