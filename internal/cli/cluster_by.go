package cli

import (
	"context"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/target"
)

func (a *app) clusterBy(columns [][]string) action {
	return a.permitted(func(ctx context.Context, table target.Table) (*outcome, error) {
		result, err := run.ClusterBy(ctx, table, columns)
		if err != nil {
			return nil, err
		}
		return outcomeOf(result, (*report.Screen).ClusterBy), nil
	}, false, finding.SetProperties)
}
