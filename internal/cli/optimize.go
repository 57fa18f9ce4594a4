package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) optimizeCommand() *cobra.Command {
	var options run.OptimizeOptions
	command := &cobra.Command{
		Use:   "optimize TABLE",
		Short: "Merge a table's small files, apply its deletion vectors, and sort or cluster it",
		Example: `  laketune optimize ./lakehouse/orders --where "region IN ('europe', 'asia')" --dry-run
  laketune optimize ./lakehouse/orders --zorder customer_id,amount
  laketune optimize ./lakehouse/customers --purge`,
		Args: needs("TABLE"),
	}
	flags := command.Flags()
	choicesFlags(command, &options.Choices)
	rewriting := a.rewritingFlags(command)
	funcFlag(command, "where", "CONDITION", "only the partitions that match this SQL condition", func(text string) (err error) {
		if options.Where != nil {
			return errors.New("give it once, and join the conditions with AND or OR")
		}
		options.Where, err = sql.ParsePredicate(text)
		return err
	})
	flags.BoolVar(&options.Purge, "purge", false, "rewrite every file that holds deleted rows or dropped columns, and no other")
	flags.BoolVar(&options.DryRun, "dry-run", false, "list the files that would be rewritten, and change nothing")
	columnsFlag(command, "zorder", "sort by one to four columns, so that filters on any of them skip files", func(_ string, columns [][]string) {
		options.ZOrder = append(options.ZOrder, columns...)
	})
	flags.BoolVar(&options.Full, "full", false, "sort or cluster every file, and not only new ones")
	flags.BoolVar(&options.VOrder, "vorder", false, "have Fabric write V-Order, and check that it did")
	command.RunE = func(command *cobra.Command, args []string) error {
		if options.Purge && (options.Full || options.ZOrder != nil) {
			return usagef("--purge cannot be combined with --zorder or --full, which apply deletion vectors anyway")
		}
		options.CountsOnly = rewriting.countsOnly()
		return a.onTable(command, args[0], a.optimize(options))
	}
	return command
}

func (a *app) optimize(options run.OptimizeOptions) action {
	does := finding.Optimize
	if options.Purge {
		does = finding.Purge
	}
	return a.permitted(func(ctx context.Context, table target.Table) (*outcome, error) {
		result, err := a.runner().OptimizeAnywhere(ctx, table, options)
		if err != nil && result.FilesRemoved == 0 {
			return nil, err
		}
		return outcomeOf(result, (*report.Screen).Optimize), err
	}, options.DryRun, does)
}
