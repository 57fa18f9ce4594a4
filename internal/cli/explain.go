package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/health"
	"github.com/laketune/laketune/internal/report"
)

// explanations is the JSON of explain, whether of one check or of all.
type explanations struct {
	Checks []*health.Check `json:"checks"`
}

func (a *app) explainCommand() *cobra.Command {
	var names []string
	for _, check := range health.Checks {
		names = append(names, check.Name)
	}
	return &cobra.Command{
		Use:       "explain [CHECK]",
		Short:     "List the checks, or say what one means and where its thresholds come from",
		Example:   "  laketune explain small-files",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.print(&outcome{explanations{health.Checks}, func(screen *report.Screen) { screen.Checks(health.Checks) }})
			}
			separators := strings.NewReplacer("-", "", "_", "", " ", "")
			at := slices.IndexFunc(names, func(name string) bool {
				return strings.EqualFold(separators.Replace(name), separators.Replace(args[0]))
			})
			if at < 0 {
				return usagef("there is no check %q: expected one of %s", args[0], strings.Join(names, ", "))
			}
			return a.print(&outcome{explanations{health.Checks[at : at+1]}, func(screen *report.Screen) { screen.Explain(health.Checks[at]) }})
		},
	}
}
