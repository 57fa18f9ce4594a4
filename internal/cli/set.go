package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
)

func (a *app) setCommand() *cobra.Command {
	request := action.SetProperties{Set: map[string]string{}}
	command := &cobra.Command{
		Use:   "set TABLE [KEY=VALUE]...",
		Short: "Set or unset the properties that tune a table",
		Long: `Set or unset the properties that tune a table, in one commit.

Changing properties makes other writers' open transactions fail, including those of running streams.`,
		Example: "  laketune set ./lakehouse/orders delta.autoOptimize.autoCompact=true --unset delta.targetFileSize",
		Args: func(command *cobra.Command, args []string) error {
			if len(request.Unset) > 0 {
				return needs("TABLE...")(command, args)
			}
			return needs("TABLE", "KEY=VALUE...")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			for _, pair := range args[1:] {
				key, value, found := strings.Cut(pair, "=")
				key = strings.TrimSpace(key)
				if !found || key == "" {
					return usagef("expected KEY=VALUE but found %q", pair)
				}
				if _, repeated := request.Set[key]; repeated {
					return usagef("%q is set twice", key)
				}
				request.Set[key] = value
			}
			return a.onTable(command, args[0], apply(a, request, run.ApplyOptions{}, (*report.Screen).PropertyChanges))
		},
	}
	command.Flags().StringSliceVar(&request.Unset, "unset", nil, "remove the property `KEY`; may be repeated")
	return command
}
