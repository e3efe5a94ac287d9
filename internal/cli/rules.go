package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"timeoutbudget.dev/timeoutbudget/internal/report"
	"timeoutbudget.dev/timeoutbudget/internal/rules"
)

func newRules() *cobra.Command {
	command := &cobra.Command{
		Use:     "rules [RULE]...",
		Short:   "List the rules, or say why one matters and how to fix it",
		Example: "  timeoutbudget rules\n  timeoutbudget rules UnsafeRetry",
	}
	for _, rule := range rules.All {
		command.ValidArgs = append(command.ValidArgs, rule.Name)
	}
	output := addOutputFlag(command, "text", "markdown")
	command.RunE = func(command *cobra.Command, names []string) error {
		listed, write := rules.All, format[[]*rules.Rule](report.RuleList)
		if len(names) > 0 {
			listed, write = nil, report.RuleDetails
		}
		for _, name := range names {
			rule := rules.Find(name)
			if rule == nil {
				return fmt.Errorf("there is no rule %q; timeoutbudget rules lists them", name)
			}
			listed = append(listed, rule)
		}
		if output.value == "markdown" {
			write = report.RuleCatalogue
		}
		return write.print(command, listed)
	}
	return command
}
