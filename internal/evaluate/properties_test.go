package evaluate_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/diag"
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

var pathStep = regexp.MustCompile(`\w+`)

// apply sets the fields of a remedy, as a user would in the file.
func apply(t *testing.T, spec *v1alpha1.Spec, remedy rules.Remedy) *v1alpha1.Spec {
	t.Helper()
	var tree any
	edited := &v1alpha1.Spec{}
	if err := yaml.Unmarshal([]byte(show(spec)), &tree); err != nil {
		t.Fatal(err)
	}
	for _, advice := range remedy {
		var value any
		if err := yaml.Unmarshal([]byte(advice.Value), &value); err != nil {
			t.Fatal(err)
		}
		tree = with(tree, pathStep.FindAllString(advice.At.Field, -1)[1:], value)
	}
	encoded, err := json.Marshal(tree)
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict(encoded, edited); err != nil {
		t.Fatalf("%v: %v", remedy, err)
	}
	return edited
}

func with(tree any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if list, isList := tree.([]any); isList {
		index, _ := strconv.Atoi(path[0])
		list[index] = with(list[index], path[1:], value)
		return list
	}
	object, exists := tree.(map[string]any)
	if !exists {
		object = map[string]any{}
	}
	object[path[0]] = with(object[path[0]], path[1:], value)
	return object
}

func TestEveryProposedValueClearsItsFinding(t *testing.T) {
	cleared := map[string]int{}
	for seed := range 2000 {
		generator := spectest.New(seed)
		generator.MaxServices, generator.Missing, generator.Seconds = 5, float64(seed%3)/4, float64(seed%2)/8
		spec := generator.Spec()
		if seed%10 == 0 {
			spec.Profile = v1alpha1.ProfilePayments
		}
		for _, finding := range judge(spec).Findings {
			for _, remedy := range finding.Remedies {
				if slices.ContainsFunc(remedy, func(advice diag.Fix) bool { return advice.Value == "" }) {
					continue
				}
				edited := apply(t, spec, remedy)
				for i, entry := range spec.Chain {
					if entry.External && edited.Chain[i].Timeout != entry.Timeout {
						t.Fatalf("seed %d: %v changes the timeout of an external service", seed, remedy)
					}
				}
				if after := judge(edited); after.Graph == nil || slices.ContainsFunc(after.Findings, finding.Same) {
					t.Fatalf("seed %d: %s (%s) is not cleared by %v:\n%s", seed, finding.Rule.Name, finding.Message, remedy, show(spec))
				}
				cleared[finding.Rule.Name]++
			}
		}
	}
	for _, rule := range []string{
		"BudgetExceeded", "BudgetInfeasible", "OrderInverted", "CallsOverrun", "ThinMargin", "TimeoutBelowLatency", "CallerCutsShort", "RetryCutShort",
		"RetryMultiplication", "UnsafeRetry", "RetryOnPermanentError", "RetryWithoutJitter", "KeyNotDurable", "KeyExpiresEarly",
	} {
		if cleared[rule] < 20 {
			t.Errorf("only %d fixes of %s were tried", cleared[rule], rule)
		}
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
