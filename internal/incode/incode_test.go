package incode_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
	"timeoutbudget.dev/timeoutbudget/internal/incode"
)

func TestWhatPeopleWriteIsRead(t *testing.T) {
	all := incode.Statement{AllVariables: true, DeadlineVariables: true}
	ledger := incode.Statement{Calls: []incode.Call{{Name: "ledger", HasTimeout: true, Timeout: 4000, Retry: v1alpha1.Retry{MaxAttempts: 3}}}}
	for text, want := range map[string]incode.Statement{
		"variables":                             all,
		"variables # since 2.3\r\n":             all,
		`"variables"`:                           all,
		"ledger: {timeout: 4s, maxAttempts: 3}": ledger,
		"ledger:\r\n  timeout: 4000ms\r\n  maxAttempts: \"3\"\r\n": ledger,
		`{"ledger": {"timeout": "4s", "maxAttempts": 3}}`:          ledger,
		"deadline: 9s\nfraud: {timeout: none}\nscheme: variables": {
			Deadline: 9000, Calls: []incode.Call{{Name: "fraud", HasTimeout: true}, {Name: "scheme", Variables: true}},
		},
	} {
		got, err := incode.Parse(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if diff := cmp.Diff(want, *got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "names no call",
		"{}":                                 "names no call",
		"# nothing yet":                      "names no call",
		"true":                               "line 1, it must be the word variables",
		"ledger: 4s":                         "line 1, ledger must be the word variables, or fields",
		"a: variables\nledger: {timeout: 4}": "line 2, timeout must be a duration with a unit",
		"ledger: {timeout: 0s}":              "timeout: none",
		"ledger: {timeuot: 4s}":              "timeuot is no field",
		"ledger: {maxAttempts: 0}":           "from 1 to 100",
		"ledger: {when: [Always]}":           "when takes one of",
		"a: variables\na: {timeout: 1s}":     "line 2, a stands twice",
		"ledger: {timeout: 4s":               "not valid YAML",
		strings.Repeat("a", 40_000):          "longer than 32 KiB",
	} {
		if _, err := incode.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("ledger: &a {timeout: 4s, backoff: {initial: 1s}, statusCodes: [503]}\nfraud: *a")
	f.Fuzz(func(t *testing.T, text string) {
		if statement, err := incode.Parse(text); (statement == nil) == (err == nil) {
			t.Errorf("got %v and %v", statement, err)
		}
	})
}
