package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) setCommand() *cobra.Command {
	options := maintain.PropertyOptions{Set: map[string]string{}}
	command := &cobra.Command{
		Use:   "set TABLE [KEY=VALUE]...",
		Short: "Set or unset the properties that tune a table",
		Long: `Set or unset the properties that tune a table, in one commit.

A change of properties fails other writers' transactions that are under way, running streams included.`,
		Example: "  laketune set ./lakehouse/orders delta.autoOptimize.autoCompact=true --unset delta.targetFileSize",
		Args: func(command *cobra.Command, args []string) error {
			if len(options.Unset) > 0 {
				return needs("TABLE...")(command, args)
			}
			return needs("TABLE", "KEY=VALUE...")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			for _, pair := range args[1:] {
				key, value, found := strings.Cut(pair, "=")
				if key = strings.TrimSpace(key); !found || key == "" {
					return usagef("expected KEY=VALUE but found %q", pair)
				}
				if _, repeated := options.Set[key]; repeated {
					return usagef("%q is set twice", key)
				}
				options.Set[key] = value
			}
			return a.onTable(command, args[0], a.setProperties(options))
		},
	}
	command.Flags().StringSliceVar(&options.Unset, "unset", nil, "remove the property `KEY`; may be repeated")
	return command
}

func (a *app) setProperties(options maintain.PropertyOptions) action {
	return a.permitted(func(ctx context.Context, table target.Table) (*outcome, error) {
		result, err := run.SetProperties(ctx, table, options)
		if err != nil {
			return nil, err
		}
		return outcomeOf(result, (*report.Screen).PropertyChanges), nil
	}, false, finding.SetProperties)
}
