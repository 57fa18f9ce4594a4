package run

import (
	"context"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/maintain/iceberg"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/writers"
)

// holdForIceberg holds back a rewrite of files that Iceberg metadata names, whichever engine would do it, and reports
// whether it did.
func (s tableState) holdForIceberg(ctx context.Context, task *task) (bool, error) {
	if !task.Rewrites() || s.target.CheckWritable() != nil {
		return false, nil
	}
	err := iceberg.CheckRewrite(ctx, s.snapshot)
	if !refusal.Is(err) {
		return false, err
	}
	task.Follow(plan.Route{Engine: finding.Local})
	task.Refused, task.Held = false, err.Error()
	return true, nil
}

// holdForWriters holds back a rewrite that another writer could commit across.
func (s tableState) holdForWriters(ctx context.Context, task *task) error {
	if !task.Rewrites() || !task.Runs() {
		return nil
	}
	guard, err := writers.Watch(ctx, s.snapshot)
	if err != nil {
		return err
	}
	if task.Delegated {
		err = guard.CheckHandover()
	} else {
		err = guard.Check()
	}
	if refusal.Is(err) {
		task.Held = err.Error()
		return nil
	}
	return err
}
