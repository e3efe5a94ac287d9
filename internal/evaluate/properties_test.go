package evaluate_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/manifest"
	"timeoutbudget.dev/timeoutbudget/internal/objects"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
	"timeoutbudget.dev/timeoutbudget/internal/spectest"
)

var noObjects = &manifest.Input{Store: objects.NewStore()}

func judge(spec *v1alpha1.Spec) *evaluate.Result {
	budget := &v1alpha1.TimeoutBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: "test"}, Spec: *spec}
	return evaluate.Budget(budget, noObjects, evaluate.Options{})
}

func has(result *evaluate.Result, names ...string) bool {
	return slices.ContainsFunc(result.Findings, func(f rules.Finding) bool { return slices.Contains(names, f.Rule.Name) })
}

func hasTimingError(result *evaluate.Result) bool {
	return has(result, "InvalidChain", "BudgetExceeded", "BudgetInfeasible", "OrderInverted", "CallsOverrun", "TimeoutBelowLatency", "CallerCutsShort", "ValueNotExpressible")
}

func show(spec *v1alpha1.Spec) string {
	text, _ := yaml.Marshal(spec)
	return string(text)
}

// anyAssignment tries every choice of the missing timeouts among some values.
func anyAssignment(spec *v1alpha1.Spec, values []int, accept func(*evaluate.Result) bool) bool {
	i := slices.IndexFunc(spec.Chain, func(entry v1alpha1.Entry) bool { return entry.Timeout == "" })
	if i < 0 {
		return accept(judge(spec))
	}
	defer func() { spec.Chain[i].Timeout = "" }()
	return slices.ContainsFunc(values, func(value int) bool {
		spec.Chain[i].Timeout = spectest.Millis[v1alpha1.Timeout](value)
		return anyAssignment(spec, values, accept)
	})
}

func TestDerivationSucceedsWheneverAnyAssignmentDoes(t *testing.T) {
	var everyValue, nearSeconds []int
	for value := 2; value <= 18; value++ {
		everyValue = append(everyValue, value)
	}
	for second := 1000; second <= 6000; second += 1000 {
		nearSeconds = append(nearSeconds, second-400, second, second+20)
	}
	sound, searched := 0, 0
	for seed := range 3000 {
		generator, values := spectest.New(seed), everyValue
		generator.MaxServices, generator.Scale, generator.Missing = 4, 12, 0.6
		if seed%4 == 0 {
			generator.Scale, generator.Seconds, values = 4000, 0.3, nearSeconds
		}
		spec := generator.Spec()
		result := judge(spec)
		missing := len(slices.DeleteFunc(slices.Clone(spec.Chain), func(entry v1alpha1.Entry) bool { return entry.Timeout != "" }))
		if missing == 0 || missing > 2 && seed%100 != 1 || missing > 3 {
			continue
		}
		switch {
		case hasTimingError(result):
			searched++
			if anyAssignment(spec, values, func(other *evaluate.Result) bool { return !hasTimingError(other) }) {
				t.Fatalf("seed %d: derivation gives %q, but some assignment has no timing error:\n%s", seed, result.Findings[0].Message, show(spec))
			}
		case has(result, "ThinMargin"):
			if anyAssignment(spec, values, func(other *evaluate.Result) bool { return !hasTimingError(other) && !has(other, "ThinMargin") }) {
				t.Fatalf("seed %d: derivation leaves a thin margin that can be avoided:\n%s", seed, show(spec))
			}
		default:
			sound++
		}
	}
	if sound < 300 || searched < 300 {
		t.Errorf("only %d specs were sound and %d searched, so the test proves little", sound, searched)
	}
}

func TestTheLeastBudgetIsTheLeast(t *testing.T) {
	tried := 0
	for seed := range 3000 {
		generator := spectest.New(seed)
		generator.Missing = 0.8
		spec := generator.Spec()
		spec.Budget = "2ms"
		graph := judge(spec).Graph
		if len(graph.Obstacles) != 1 || graph.Obstacles[0].Call != graph.Entry {
			continue
		}
		tried++
		for budget, infeasible := range map[chain.Millis]bool{graph.Obstacles[0].Least: false, graph.Obstacles[0].Least - 1: true} {
			if spec.Budget = spectest.Millis[v1alpha1.Timeout](budget); has(judge(spec), "BudgetInfeasible") != infeasible {
				t.Fatalf("seed %d: with a budget of %s, infeasible is not %t", seed, budget, infeasible)
			}
		}
	}
	if tried < 1000 {
		t.Errorf("only %d specs were tried", tried)
	}
}

func BenchmarkTwoToThe63Paths(b *testing.B) {
	spec := spectest.Ladder()
	if result := judge(spec); hasTimingError(result) {
		b.Fatal(result.Findings[0].Message)
	}
	for b.Loop() {
		judge(spec)
	}
}

func BenchmarkEveryBoundOfTheSchema(b *testing.B) {
	spec := spectest.Largest()
	for b.Loop() {
		judge(spec)
	}
}
