package proxy_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/reader"
)

var update = flag.Bool("update", false, "rewrite the expected readings in testdata")

// TestRead runs the archives in testdata. The first file of each holds objects.
// Each other file is named for a call, as in "web -> orders path=/pay", and holds
// its reading. Names are in the namespace shop, unless written namespace/name.
func TestRead(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			input, err := (&manifest.Loader{Types: all.Proxies.Types, Namespace: "shop"}).Load(manifest.Stdin(bytes.NewReader(archive.Files[0].Data)))
			if err != nil {
				t.Fatal(err)
			}
			for i := 1; i < len(archive.Files); i++ {
				file := &archive.Files[i]
				got := describe(read(input, strings.Fields(file.Name)))
				if diff := gocmp.Diff(string(file.Data), got); diff != "" && !*update {
					t.Errorf("%s (-want +got):\n%s", file.Name, diff)
				}
				file.Data = []byte(got)
			}
			if *update {
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// cluster answers from files as a cluster that holds just those objects would.
type cluster struct{ *manifest.Input }

func (cluster) Live() bool              { return true }
func (cluster) Holds(objects.Kind) bool { return true }

func read(input *manifest.Input, words []string) proxy.Reading {
	given := map[string]string{}
	for _, word := range words[3:] {
		key, value, _ := strings.Cut(word, "=")
		given[key] = cmp.Or(value, "true")
	}
	call := proxy.Call{
		To:      endpoint(input, words[2]),
		Request: v1alpha1.Request{Method: cmp.Or(given["method"], "POST"), Path: given["path"], Host: v1alpha1.ObjectName(given["host"])},
	}
	if words[0] != "outside" {
		call.From = endpoint(input, words[0])
	}
	port, _ := strconv.ParseInt(given["port"], 10, 32)
	call.To.Port, call.To.Protocol, call.To.External = int32(port), v1alpha1.Protocol(given["protocol"]), given["external"] != ""
	options := proxy.Options{Versions: map[string]string{"istio-version": given["istio"], "envoy-gateway-version": given["envoy"]}}
	if given["live"] != "" {
		return all.Proxies.Read(cluster{input}, options, call)
	}
	return all.Proxies.Read(input, options, call)
}

func endpoint(lookup objects.Lookup, name string) *proxy.Endpoint {
	end := &proxy.Endpoint{Namespace: "shop", Name: name}
	if namespace, name, found := strings.Cut(name, "/"); found {
		end.Namespace, end.Name = namespace, name
	}
	end.Service = objects.Get[*objects.Service](lookup, objects.KindService, end.Namespace, end.Name)
	if workload := objects.Get[*objects.Workload](lookup, objects.KindDeployment, end.Namespace, end.Name); workload != nil {
		end.Workloads = []*objects.Workload{workload}
	}
	return end
}

func describe(reading proxy.Reading) string {
	var text strings.Builder
	for position, hop := range reading.Hops {
		for _, layer := range hop {
			fmt.Fprintf(&text, "%d. %s\n", position+1, layer.Name)
			describeLayer(&text, layer)
		}
	}
	var ignored, unobserved []string
	for _, note := range reading.Found {
		if line := fmt.Sprintf("%s => %s\n", note.Message, note.Fix); note.Cause == diag.Ignored {
			ignored = append(ignored, "ignored: "+line)
		} else {
			unobserved = append(unobserved, "unobserved: "+line)
		}
	}
	text.WriteString(strings.Join(reader.Distinct(append(ignored, unobserved...)), ""))
	for _, sentence := range reader.Distinct(reading.Assumed) {
		fmt.Fprintf(&text, "assumed: %s\n", sentence)
	}
	return cmp.Or(text.String(), "no proxy\n")
}

// describeLayer shows each limit with the fix that raises it to 90.5s, and any repeats with the fix that ends them.
func describeLayer(text *strings.Builder, layer *chain.Layer) {
	describeLimit := func(name string, limit chain.Limit) {
		// Even an absent limit must say how it is set.
		if raise := limit.Source.Change(90500); limit.Value > 0 {
			fmt.Fprintf(text, "   %s %s (%s) => %s\n", name, limit.Value, limit.Source, raise)
		}
	}
	describeLimit("overall", layer.Overall)
	describeLimit("per try", layer.PerTry)
	fmt.Fprintf(text, "   attempts %s, sends %s, hung %s (%s)", layer.Attempts, layer.Sends(), layer.HungSends(), layer.AttemptsSource)
	if stop := layer.AttemptsSource.Change(1); layer.Sends() > 1 {
		fmt.Fprintf(text, " on %s, waits %s-%s => %s", layer.RetryOn, layer.Backoff.Initial, layer.Backoff.Max, stop)
	}
	text.WriteString("\n")
	if layer.BudgetPercent > 0 {
		fmt.Fprintf(text, "   budget %v%% (%s)\n", layer.BudgetPercent, layer.BudgetSource)
	}
	if layer.IgnoresRetryAfter != nil {
		fmt.Fprintf(text, "   retries 429 => %s\n", layer.IgnoresRetryAfter.Remove)
	}
}
