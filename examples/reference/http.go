package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

// remainingHeader carries the milliseconds in which the caller needs its answer.
const remainingHeader = "X-Remaining-Ms"

// idHeader names one attempt in the logs of both ends, which together show a
// caller that gave up while its callee still had time.
const idHeader = "X-Request-Id"

const maxBody = 1 << 20

// serve runs a handler until the service's deadline, or the caller's if that is
// sooner. A caller that hangs up does not stop it: half a payment helps nobody.
func serve[In, Out any](deadline time.Duration, handle func(context.Context, *http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		limit := deadline
		if remaining, err := strconv.ParseInt(r.Header.Get(remainingHeader), 10, 32); err == nil {
			limit = min(limit, time.Duration(remaining)*time.Millisecond)
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), limit)
		defer cancel()
		slog.Info("received", "id", r.Header.Get(idHeader), "deadlineMs", limit.Milliseconds())
		var in In
		if r.Method != http.MethodGet && json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&in) != nil {
			http.Error(w, "the body is not the JSON expected", http.StatusBadRequest)
			return
		}
		out, err := handle(ctx, r, in)
		if err != nil {
			failed := failureOf(err)
			if failed.retryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(int((failed.retryAfter+time.Second-1)/time.Second)))
			}
			http.Error(w, http.StatusText(failed.status), failed.status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(out); err != nil {
			slog.Warn("cannot answer", "error", err)
		}
	}
}

// peer is a call over HTTP.
type peer struct {
	*call
	url       string
	propagate bool
	transport *http.Transport
}

func newPeer(env *environment, name string) *peer {
	call := env.call(name)
	return &peer{
		call: call, url: env.required(name + "_URL"), propagate: os.Getenv("TB_PROPAGATE_DEADLINE") == "true",
		transport: &http.Transport{DialContext: (&net.Dialer{Timeout: call.connectTimeout}).DialContext, MaxIdleConnsPerHost: 100},
	}
}

// request is the same on every attempt, and so is its key.
type request struct {
	method, path, key string
	body, answer      any
}

func (p *peer) send(ctx context.Context, reference string, r request, ask statusCheck) error {
	return p.do(ctx, reference, func(ctx context.Context) error { return p.sendOnce(ctx, r) }, ask)
}

func (p *peer) sendOnce(ctx context.Context, r request) (err error) {
	id, started := rand.Text(), time.Now()
	defer func() {
		slog.Info("sent", "id", id, "waitedMs", time.Since(started).Milliseconds(), "gaveUp", err != nil && failureOf(err).condition == timeout)
	}()
	body, err := json.Marshal(r.body)
	if err != nil {
		return err
	}
	// Given a body that it can rewind and an Idempotency-Key, net/http resends by itself.
	outgoing, err := http.NewRequestWithContext(ctx, r.method, p.url+r.path, io.NopCloser(bytes.NewReader(body)))
	if err != nil {
		return err
	}
	if r.body == nil {
		outgoing.Body = nil
	}
	outgoing.Header.Set(idHeader, id)
	if p.keyHeader != "" && r.key != "" {
		outgoing.Header.Set(p.keyHeader, r.key)
	}
	if deadline, ok := ctx.Deadline(); ok && p.propagate {
		// A twentieth is kept back for the answer to travel.
		outgoing.Header.Set(remainingHeader, strconv.FormatInt(time.Until(deadline).Milliseconds()*19/20, 10))
	}
	response, err := p.transport.RoundTrip(outgoing)
	if err != nil {
		return noAnswer(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return noAnswer(err)
	}
	if response.StatusCode != http.StatusOK {
		failed := answered(response.StatusCode, response.Status)
		failed.retryAfter = retryAfter(response.Header.Get("Retry-After"))
		return failed
	}
	return json.Unmarshal(answer, r.answer)
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(header, 10, 32) // Anything else asks for no wait.
	return time.Duration(seconds) * time.Second
}
