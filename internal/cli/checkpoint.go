package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/report"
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
	command.Flags().BoolVar(&cleanLog, "clean-log", false, "then delete the log files that are past delta.logRetentionDuration")
	return command
}

func (a *app) checkpoint(cleanLog bool) action {
	does := []finding.Action{finding.Checkpoint}
	if cleanLog {
		does = append(does, finding.CleanLog)
	}
	return a.permitted(func(ctx context.Context, table target.Table) (*outcome, error) {
		result, err := a.runner().Checkpoint(ctx, table, cleanLog)
		if err != nil && result.CleanLog == nil {
			return nil, err
		}
		return outcomeOf(result, (*report.Screen).Checkpoint), err
	}, false, does...)
}
