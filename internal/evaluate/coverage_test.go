package evaluate_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/clients"
	"timeoutbudget.dev/timeoutbudget/internal/evaluate"
	"timeoutbudget.dev/timeoutbudget/internal/spectest"
)

// evidence is one line of one object, without which a call is not seen.
type evidence struct {
	// workload has it in its annotation or its env. Without one, it is the timeout of a route to a service.
	workload, route string
	inCode, env     string
}

// seenSystem is a tree of services in which each call is seen in exactly one way.
type seenSystem struct {
	spec      *v1alpha1.Spec
	workloads map[string]string
	evidence  []evidence
}

var waysToBeSeen = []string{"stated", "variables", "mapped", "proxy"}

func newSeenSystem(g generator) seenSystem {
	s := seenSystem{spec: &v1alpha1.Spec{Budget: "25s"}, workloads: map[string]string{}}
	ways := map[string]string{"s0": g.oneOf(waysToBeSeen[:3]...)}
	for i := range 1 + g.IntN(6) {
		name := fmt.Sprint("s", i)
		s.spec.Chain = append(s.spec.Chain, v1alpha1.Entry{Name: v1alpha1.Name(name)})
		for version := range 1 + g.IntN(2) {
			s.workloads[fmt.Sprint(name, "-v", version)] = name
		}
		if i == 0 {
			if ways[name] == "mapped" {
				s.spec.Chain[0].Env = []v1alpha1.ServiceVariable{{Name: "OWN_S0", Value: "Deadline"}}
			}
			continue
		}
		call := v1alpha1.Call{To: v1alpha1.Name(name)}
		if ways[name] = g.oneOf(waysToBeSeen...); ways[name] == "mapped" {
			call.Env = []v1alpha1.CallVariable{{Name: v1alpha1.VariableName("OWN_" + clients.Upper(name)), Value: "Timeout"}}
		}
		caller := &s.spec.Chain[g.IntN(i)]
		caller.Calls = append(caller.Calls, call)
	}
	for call := range judge(s.spec).Graph.Calls {
		s.addEvidence(call, ways[call.To.Name])
	}
	return s
}

func (s *seenSystem) addEvidence(call *chain.Call, way string) {
	owner, key, variable, limit := call.To, "deadline", "TB_DEADLINE_MS", call.To.Deadline
	stated := limit.String()
	if call.From != nil {
		owner, key, variable, limit = call.From, call.Name, "TB_"+clients.Upper(call.Name)+"_TIMEOUT_MS", call.To.Timeout
		stated = "{timeout: " + limit.String() + "}"
	}
	if way == "proxy" {
		s.evidence = append(s.evidence, evidence{route: call.To.Name, inCode: "timeout: " + limit.String()})
		return
	}
	env := func(name string) string { return fmt.Sprintf(`{name: %s, value: "%d"}`, name, limit) }
	for _, workload := range s.names() {
		switch {
		case s.workloads[workload] != owner.Name:
		case way == "stated":
			s.evidence = append(s.evidence, evidence{workload: workload, inCode: key + ": " + stated})
		case way == "variables":
			s.evidence = append(s.evidence, evidence{workload: workload, inCode: key + ": variables"}, evidence{workload: workload, env: env(variable)})
		default:
			s.evidence = append(s.evidence, evidence{workload: workload, env: env("OWN_" + clients.Upper(call.To.Name))})
		}
	}
}

func (s *seenSystem) names() []string { return slices.Sorted(maps.Keys(s.workloads)) }

func (s *seenSystem) manifests(all []evidence) repository {
	documents := []string{budgetObject(s.spec), istioNamespace}
	for _, entry := range s.spec.Chain {
		documents = append(documents, service(string(entry.Name), ""))
	}
	inCode, env := map[string][]string{}, map[string][]string{}
	for _, one := range all {
		switch {
		case one.route != "":
			documents = append(documents, object("networking.istio.io/v1", "VirtualService", one.route,
				fmt.Sprintf("spec: {hosts: [%s], http: [{route: [{destination: {host: %[1]s}}], retries: {attempts: 0}, %s}]}", one.route, one.inCode)))
		case one.env != "":
			env[one.workload] = append(env[one.workload], one.env)
		default:
			inCode[one.workload] = append(inCode[one.workload], one.inCode)
		}
	}
	for _, name := range s.names() {
		metadata := name
		if lines := inCode[name]; len(lines) > 0 {
			metadata += fmt.Sprintf(", annotations: {%s: %q}", v1alpha1.InCodeAnnotation, strings.Join(lines, "\n"))
		}
		documents = append(documents, object("apps/v1", "Deployment", metadata,
			fmt.Sprintf("spec: {template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: app, env: [%s]}]}}}", s.workloads[name], strings.Join(env[name], ", "))))
	}
	return parseRepository(strings.Join(documents, ""))
}

func TestABudgetNeverPassesWithoutTheEvidenceOfACall(t *testing.T) {
	removed := 0
	for seed := range 120 {
		system := newSeenSystem(generator{spectest.New(seed)})
		verdict := func(all []evidence) (*evaluate.Result, repository) {
			input := system.manifests(all)
			result, err := input.judge()
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, input)
			}
			return result, input
		}
		if result, input := verdict(system.evidence); result.Verdict() != evaluate.Pass {
			t.Fatalf("seed %d: %s with all its evidence: %+v\n%s", seed, result.Verdict(), result.Findings, input)
		}
		for i, gone := range system.evidence {
			result, input := verdict(slices.Delete(slices.Clone(system.evidence), i, i+1))
			if removed++; result.Verdict() == evaluate.Pass || result.Coverage.Seen() != len(result.Coverage)-1 {
				t.Fatalf("seed %d: %s with %d of %d calls seen, without %+v:\n%s", seed, result.Verdict(), result.Coverage.Seen(), len(result.Coverage), gone, input)
			}
		}
	}
	if t.Logf("%d pieces of evidence removed", removed); removed < 500 {
		t.Error("too few")
	}
}

// With no declared timeout, a line of stated ones is sound exactly if each is above the next.
func TestStatedTimeoutsFailOnlyIfTheyDoNotShrink(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range 300 {
		g := generator{spectest.New(seed)}
		spec := &v1alpha1.Spec{Budget: "20s"}
		var documents []string
		outer, shrinks := 20, true
		for i := range 2 + g.IntN(3) {
			name := fmt.Sprint("s", i)
			spec.Chain = append(spec.Chain, v1alpha1.Entry{Name: v1alpha1.Name(name), Workloads: []v1alpha1.WorkloadReference{{}}})
			metadata := name
			if g.Chance(0.7) {
				timeout := 1 + g.IntN(outer+3)
				outer, shrinks = timeout, shrinks && timeout < outer
				metadata += fmt.Sprintf(`, annotations: {%s: "s%d: {timeout: %ds}"}`, v1alpha1.InCodeAnnotation, i+1, timeout)
			}
			documents = append(documents, object("apps/v1", "Deployment", metadata, "spec: {template: {spec: {containers: [{name: app}]}}}"))
		}
		spec.Chain = append(spec.Chain, v1alpha1.Entry{Name: v1alpha1.Name(fmt.Sprint("s", len(spec.Chain)))})
		input := parseRepository(budgetObject(spec) + strings.Join(documents, ""))
		result, err := input.judge()
		if err != nil {
			t.Fatal(err)
		}
		if verdicts[shrinks]++; (result.Verdict() == evaluate.Fail) == shrinks {
			t.Fatalf("seed %d: %s, with %+v:\n%s", seed, result.Verdict(), result.Findings, input)
		}
	}
	if min(verdicts[true], verdicts[false]) < 50 {
		t.Errorf("too few of one kind: %v", verdicts)
	}
}
