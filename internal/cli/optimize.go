package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) optimizeCommand() *cobra.Command {
	var options run.OptimizeOptions
	command := &cobra.Command{
		Use:   "optimize TABLE",
		Short: "Merge a table's small files and apply its deletion vectors",
		Example: `  laketune optimize ./lakehouse/sales --where "day >= '2026-01-01'" --dry-run
  laketune optimize ./lakehouse/sales --purge`,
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
	flags.StringSlice("zorder", nil, "sort by these `COLUMNS` (not supported)")
	full := flags.Bool("full", false, "recluster the whole table (not supported)")
	vorder := flags.Bool("vorder", false, "write V-Order (not supported)")
	command.RunE = func(command *cobra.Command, args []string) error {
		refused := cmp.Or(refuseSorting(flags.Changed("zorder"), "--zorder"), refuseSorting(*full, "--full"),
			refuseVOrder(*vorder, "--vorder"), rewriting.checkEngine())
		if refused != nil {
			return refused
		}
		options.CountsOnly = rewriting.countsOnly()
		return a.onTable(command, args[0], a.optimize(options))
	}
	return command
}

func (a *app) optimize(options run.OptimizeOptions) action {
	return func(ctx context.Context, table target.Table) (*outcome, error) {
		result, err := a.runner().Optimize(ctx, table, options)
		if err != nil && result.FilesRemoved == 0 {
			return nil, err
		}
		return outcomeOf(result, (*report.Screen).Optimize), err
	}
}

func refuseSorting(asked bool, clause string) error {
	if !asked {
		return nil
	}
	return refusal.New("%s is not supported: laketune neither sorts nor clusters rows, so run it in Spark", clause)
}

func refuseVOrder(asked bool, clause string) error {
	if !asked {
		return nil
	}
	return refusal.New("%s is not supported: only Fabric can write V-Order, so run it there", clause)
}
