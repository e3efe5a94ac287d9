package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"timeoutbudget.dev/timeoutbudget/internal/objects"
)

// These tests force orders of events that a real API server gives only by chance.

var limits = objects.Ref{Kind: objects.KindConfigMap, Namespace: "shop", Name: "limits"}

// newMirror returns a mirror of ConfigMaps, listed empty at version 1, and its one source.
func newMirror(t *testing.T, handler http.HandlerFunc) (*Mirror, *source) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	m, err := New(&rest.Config{Host: server.URL}, []*objects.Type{objects.CoreTypes(nil).Get(objects.KindConfigMap)}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := m.sourceOf(limits)
	s.listSucceeded(nil, "1")
	return m, s
}

func metadata(version string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: limits.Namespace, Name: limits.Name, ResourceVersion: version}
}

func event(version string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: metadata(version)}
}

func version5(value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metadata("5"), Data: map[string]string{"key": value}}
}

func TestResponsesEventsAndListsInAnyOrder(t *testing.T) {
	for name, test := range map[string]struct {
		steps func(*Mirror, *source)
		want  string
	}{
		"a response is there at once": {func(m *Mirror, _ *source) { m.Observe(limits.Kind, version5("")) }, "5"},
		"a response after the deletion leaves no ghost": {func(m *Mirror, s *source) {
			s.applyEvent(event("5"), false)
			s.applyEvent(event("6"), true)
			m.Observe(limits.Kind, version5(""))
		}, ""},
		"older events do not undo a response": {func(m *Mirror, s *source) {
			m.Observe(limits.Kind, version5(""))
			s.applyEvent(event("3"), false)
			s.applyEvent(event("4"), true)
		}, "5"},
		"a list does not undo a response that overtook it": {func(m *Mirror, s *source) {
			s.beginList()
			m.Observe(limits.Kind, version5(""))
			s.listSucceeded(nil, "4")
		}, "5"},
		"a list after a restore turns versions back": {func(m *Mirror, s *source) {
			m.Observe(limits.Kind, version5(""))
			s.beginList()
			s.listSucceeded([]objects.Object{convert(s.Type, event("3"))}, "4")
		}, "3"},
	} {
		m, s := newMirror(t, nil)
		test.steps(m, s)
		if got := versionOf(m.Get(limits)); got != test.want {
			t.Errorf("%s: the store has version %q, want %q", name, got, test.want)
		}
	}
}

func TestAListReplacesOtherContentOfTheSameVersion(t *testing.T) {
	m, s := newMirror(t, nil)
	m.Observe(limits.Kind, version5("lost"))
	s.listSucceeded([]objects.Object{convert(s.Type, version5("restored"))}, "6")
	if got := objects.Get[*objects.ConfigMap](m.Lookup(t.Context()), limits.Kind, limits.Namespace, limits.Name).Data.Get("key"); got != "restored" {
		t.Errorf("got %q", got)
	}
}

func TestRefreshRemovesOnlyWhatWasThereBeforeItAsked(t *testing.T) {
	for _, recreated := range []bool{false, true} {
		var s *source
		m, s := newMirror(t, func(w http.ResponseWriter, r *http.Request) {
			if recreated {
				s.applyEvent(event("7"), false)
			}
			http.NotFound(w, r)
		})
		s.applyEvent(event("5"), false)
		behind, err := m.Refresh(t.Context(), limits)
		if kept := m.Get(limits) != nil; err != nil || !behind || kept != recreated {
			t.Errorf("created again: %t; got behind %t, kept %t, %v", recreated, behind, kept, err)
		}
	}
}

func TestAFailedFetchIsRememberedForOneEvaluation(t *testing.T) {
	for code, mayPass := range map[int]bool{http.StatusForbidden: false, http.StatusNotFound: false, http.StatusInternalServerError: true} {
		var requests atomic.Int32
		m, s := newMirror(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(code)
		})
		s.applyEvent(event("5"), false)
		for evaluation := range int32(2) {
			lookup := m.Lookup(t.Context())
			for range 3 {
				if got := lookup.Get(limits); (got == nil) != (code == http.StatusNotFound) || got != nil && got.Metadata().Problem == "" {
					t.Errorf("%d: got %+v", code, got)
				}
			}
			if requests.Load() != evaluation+1 || (lookup.Err() != nil) != mayPass {
				t.Errorf("%d: %d requests in %d evaluations, and %v", code, requests.Load(), evaluation+1, lookup.Err())
			}
		}
	}
}

func TestAFetchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m, s := newMirror(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	s.applyEvent(event("5"), false)
	lookup := m.Lookup(ctx)
	if lookup.Get(limits); !errors.Is(lookup.Err(), context.Canceled) {
		t.Errorf("got %v", lookup.Err())
	}
}

func TestNothingIsKeptOfANamespaceWithoutConfigMaps(t *testing.T) {
	m, s := newMirror(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	s.applyEvent(event("5"), false)
	m.Lookup(t.Context()).Get(limits)
	kept := func() []int { return []int{len(m.fetches.prefetched), len(m.fetches.failingSince)} }
	before := kept()
	if s.applyEvent(event("6"), true); !slices.Equal(before, []int{1, 1}) || !slices.Equal(kept(), []int{0, 0}) {
		t.Errorf("entries went from %v to %v", before, kept())
	}
}

func TestWhenAFailedListIsBelieved(t *testing.T) {
	fault, forbidden := errors.New("fault"), apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no role"))
	for name, test := range map[string]struct {
		err    error
		lasted time.Duration
		readyz int
		want   string
	}{
		"a passing fault":          {fault, 0, http.StatusOK, "kept true: "},
		"a lasting fault":          {fault, time.Hour, http.StatusOK, "kept true: the API server fails to list and watch configmaps"},
		"the whole server is down": {fault, time.Hour, http.StatusInternalServerError, "kept true: "},
		"a passing refusal":        {forbidden, 0, http.StatusOK, "kept true: "},
		"a lasting refusal":        {forbidden, time.Minute, http.StatusOK, "kept false: no permission to list and watch configmaps"},
		"absent for a moment":      {errAbsent, 0, http.StatusOK, "kept true: "},
		"absent":                   {errAbsent, time.Minute, http.StatusOK, "kept false: "},
	} {
		m, s := newMirror(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(test.readyz) })
		s.applyEvent(event("5"), false)
		if test.lasted > 0 {
			s.failingSince, s.refusedSince = time.Now().Add(-test.lasted), time.Now().Add(-test.lasted)
		}
		s.listFailed(t.Context(), test.err)
		if got := fmt.Sprintf("kept %t: %s", m.Get(limits) != nil, m.Unreadable(limits.Kind, limits.Namespace)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOnlyAWatchThatRanItsTimeIsResumed(t *testing.T) {
	for elapsed, resumes := range map[time.Duration]bool{0: false, watchTimeout: true, watchTimeout + time.Minute: false} {
		_, s := newMirror(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "application/json") })
		adapter := &reflectorAdapter{source: s, served: "v1", resumeUntil: time.Now().Add(time.Hour)}
		first, err := adapter.watch(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		first.Stop()
		adapter.resumeFrom, adapter.resumeUntil = adapter.resumeFrom.Add(-elapsed), adapter.resumeUntil.Add(-elapsed)
		second, err := adapter.watch(t.Context(), metav1.ListOptions{})
		if err == nil {
			second.Stop()
		}
		if (err == nil) != resumes {
			t.Errorf("after %s: got %v", elapsed, err)
		}
	}
}
