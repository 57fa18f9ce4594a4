package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/inspect"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) historyCommand() *cobra.Command {
	var limit uint32
	command := &cobra.Command{
		Use:   "history TABLE",
		Short: "List a table's commits, newest first",
		Args:  needs("TABLE"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.onTable(command, args[0], history(int(limit)))
		},
	}
	command.Flags().Uint32Var(&limit, "limit", 0, "show only the newest `COUNT` commits")
	return command
}

func history(limit int) tableCommand {
	return func(ctx context.Context, table target.Table) (*outcome, error) {
		commits, err := inspect.History(ctx, table, limit)
		if err != nil {
			return nil, err
		}
		return outcomeOf(commits, (*report.Screen).History), nil
	}
}
