package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/inspect"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) metricsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "metrics TABLE",
		Short: "Show the columns of Fabric's sp_get_table_health_metrics",
		Args:  needs("TABLE"),
		RunE:  func(command *cobra.Command, args []string) error { return a.onTable(command, args[0], metrics) },
	}
}

func metrics(ctx context.Context, table target.Table) (*outcome, error) {
	result, err := inspect.Metrics(ctx, table)
	if err != nil {
		return nil, err
	}
	return outcomeOf(result, (*report.Screen).Metrics), nil
}
