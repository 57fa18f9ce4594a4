package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/inspect"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe TABLE",
		Short: "Show a table's size, columns, features and properties",
		Args:  needs("TABLE"),
		RunE:  func(command *cobra.Command, args []string) error { return a.onTable(command, args[0], describe) },
	}
}

func describe(ctx context.Context, table target.Table) (*outcome, error) {
	described, err := inspect.Describe(ctx, table)
	if err != nil {
		return nil, err
	}
	return outcomeOf(described, (*report.Screen).Describe), nil
}
