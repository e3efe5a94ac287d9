//go:build pods

package pods

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"
	"testing"
)

// proxy stands in for kube-proxy, with no timeout and no retry. A pod calls
// /ITS-REVISION/SERVICE/PATH, so the proxy knows both ends of each request.
type proxy struct {
	*httptest.Server
	mutex     sync.Mutex
	endpoints map[string][]pod
	turns     map[flow]int
	requests  []request
}

// flow is a kind of request. Each takes the pods in turn, so that it soon meets them all.
type flow struct {
	caller  revision
	service string
	account account
}

// request is one that was passed on to a pod.
type request struct {
	flow
	callee revision
	id     string
}

// unpooled never sends to a connection that a stopping pod is about to close.
var unpooled = &http.Transport{DisableKeepAlives: true}

func startProxy(t *testing.T) *proxy {
	p, mux := &proxy{turns: map[flow]int{}}, http.NewServeMux()
	mux.HandleFunc("/{caller}/{service}/{path...}", p.forward)
	p.Server = httptest.NewServer(mux)
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var payment struct{ Account account }
	_ = json.Unmarshal(body, &payment) // Other requests have no account.
	f := flow{caller: revision(r.PathValue("caller")), service: r.PathValue("service"), account: payment.Account}
	if f.service == "scheme" && f.account == lostBeforeScheme {
		<-r.Context().Done()
		return
	}
	address := p.route(f, r.Header.Get("X-Request-Id"))
	if address == "" {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	(&httputil.ReverseProxy{
		Transport: unpooled,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host, request.Out.URL.Path = "http", address, "/"+r.PathValue("path")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}).ServeHTTP(w, r)
}

// route picks a pod and records the request. The address is empty if no pod serves.
func (p *proxy) route(f flow, id string) (address string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	pods := p.endpoints[f.service]
	if len(pods) == 0 {
		return ""
	}
	p.turns[f]++
	callee := pods[p.turns[f]%len(pods)]
	p.requests = append(p.requests, request{flow: f, callee: callee.revision, id: id})
	return callee.address
}

func (p *proxy) setEndpoints(endpoints map[string][]pod) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.endpoints = endpoints
}

// recorded returns the requests since the last call of take.
func (p *proxy) recorded() []request {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.requests)
}

func (p *proxy) take() (requests []request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	requests, p.requests = p.requests, nil
	return requests
}
