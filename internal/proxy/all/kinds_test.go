package all_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/proxy/all"
)

// TestFilesAndClustersGiveTheSameObjects fills every field of each built-in kind, whose Shape is
// written by hand. A field that is converted and that the Shape lacks would differ.
func TestFilesAndClustersGiveTheSameObjects(t *testing.T) {
	onlyInClusters := cmp.Options{
		cmpopts.IgnoreFields(objects.Workload{}, "Progress", "Selector", "Generation", "TemplateDigest", "Meta.Created", "Meta.ResourceVersion"),
		cmpopts.IgnoreFields(objects.Meta{}, "File"),
		cmp.Exporter(func(reflect.Type) bool { return true }),
	}
	for _, kind := range all.Proxies.Types {
		for seed := int64(0); kind.FromAPI != nil && seed < 20; seed++ {
			name := schema.GroupVersionKind{Group: kind.Group, Version: kind.Versions[0], Kind: kind.Name}
			wire, err := scheme.Scheme.New(name)
			if err != nil {
				t.Fatal(err)
			}
			newFiller(seed).Fill(wire)
			wire.GetObjectKind().SetGroupVersionKind(name)
			if kind.ClusterScoped {
				wire.(metav1.Object).SetNamespace("") //nolint:forcetypeassert // Every kind has metadata.
			}
			data, err := json.Marshal(wire)
			if err != nil {
				t.Fatal(err)
			}
			input, err := (&manifest.Loader{Types: all.Proxies.Types}).Load(manifest.Stdin(bytes.NewReader(data)))
			if err != nil {
				t.Fatal(err)
			}
			live := kind.FromAPI(wire)
			if diff := cmp.Diff(live, input.Get(live.Metadata().Ref), onlyInClusters); diff != "" {
				t.Fatalf("%s, seed %d (-cluster +file):\n%s", kind.Kind, seed, diff)
			}
		}
	}
}

// newFiller leaves no field empty, and picks among the words that conversions look for.
func newFiller(seed int64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(0).NumElements(1, 1).Funcs(
		func(text *string, c randfill.Continue) { *text = "db.shop.svc." + string(rune('a'+c.Intn(26))) },
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(kind *corev1.ServiceType, c randfill.Continue) {
			*kind = []corev1.ServiceType{corev1.ServiceTypeExternalName, corev1.ServiceTypeNodePort}[c.Intn(2)]
		},
	)
}

func TestACustomKindsShapeFollowsItsTags(t *testing.T) {
	type inlined struct {
		Name string `json:"name"`
	}
	type widget struct {
		objects.Meta `json:"-"`
		inlined
		Labels objects.Pairs `json:"labels,omitempty"`
		Rules  []*struct {
			Timeout string            `json:"timeout"`
			Headers map[string]string `json:"headers"`
			Mirror  *struct{}         `json:"mirror"`
		} `json:"rules"`
	}
	want := objects.Shape{"name": nil, "labels": nil, "rules": {"timeout": nil, "headers": nil, "mirror": {}}}
	if diff := cmp.Diff(want, objects.Custom[widget](objects.Type{Kind: "Widget"}).Shape["spec"]); diff != "" {
		t.Error(diff)
	}
}

func TestKindsAreUnique(t *testing.T) {
	for _, kind := range all.Proxies.Types {
		if all.Proxies.Types.Get(kind.Kind) != kind || all.Proxies.Types.Named(kind.Group, kind.Name) != kind {
			t.Errorf("%s is described twice", kind.Kind)
		}
	}
}
