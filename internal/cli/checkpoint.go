package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) checkpointCommand() *cobra.Command {
	var cleanLog bool
	command := &cobra.Command{
		Use:   "checkpoint TABLE",
		Short: "Write a checkpoint of the latest version",
		Args:  needs("TABLE"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.onTable(command, args[0], a.checkpoint(cleanLog))
		},
	}
	command.Flags().BoolVar(&cleanLog, "clean-log", false, "also delete log files older than delta.logRetentionDuration")
	return command
}

func (a *app) checkpoint(cleanLog bool) tableCommand {
	if !cleanLog {
		return apply(a, action.Checkpoint{}, run.ApplyOptions{}, (*report.Screen).Checkpoint)
	}
	return func(ctx context.Context, table target.Table) (*outcome, error) {
		outcomes, err := a.runner().Apply(ctx, table, run.ApplyOptions{}, action.Checkpoint{}, action.CleanLog{})
		if len(outcomes) < 2 {
			return nil, err
		}
		result := outcomes[0].Result.(action.CheckpointResult)
		result.CleanLog = new(outcomes[1].Result.(maintain.CleanLogResult))
		return outcomeOf(result, (*report.Screen).Checkpoint), err
	}
}
