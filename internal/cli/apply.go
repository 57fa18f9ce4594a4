package cli

import (
	"context"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/target"
)

// apply returns a tableCommand that runs one action and renders its result. If the action fails after changing the
// table, the result is returned with the error.
func apply[Result any](a *app, request action.Action, options run.ApplyOptions, draw func(*report.Screen, Result)) tableCommand {
	return func(ctx context.Context, table target.Table) (*outcome, error) {
		outcomes, err := a.runner().Apply(ctx, table, options, request)
		if len(outcomes) == 0 || err != nil && !outcomes[0].Changed {
			return nil, err
		}
		return outcomeOf(outcomes[0].Result.(Result), draw), err
	}
}
