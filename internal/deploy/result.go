package deploy

import (
	"context"
	"fmt"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
)

// Change is what happens to one item, file or schedule.
type Change string

// The changes. Kept is for what laketune once made and now leaves as it is.
const (
	Created   Change = "created"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	Deleted   Change = "deleted"
	Kept      Change = "kept"
)

// Result is what a deployment, an export or a removal did, or would do.
type Result struct {
	Lakehouse *string    `json:"lakehouse"`
	DryRun    bool       `json:"dry_run"`
	Changes   []Deployed `json:"changes"`
	Notes     []string   `json:"notes"`
}

// Deployed is an item, a file or a schedule.
type Deployed struct {
	// Kind is an item's type, File or Schedule.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Change Change `json:"change"`
	Detail string `json:"detail"`
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// deployStep is a change, and the function that makes it. do is nil if there is nothing to do.
type deployStep struct {
	Deployed
	do func(context.Context) error
}

// execute runs the steps in order, and records each that succeeds. It stops at the first failure.
func (r *Result) execute(ctx context.Context, steps []deployStep) error {
	for _, step := range steps {
		if step.do != nil && !r.DryRun {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := step.do(ctx); err != nil {
				return fmt.Errorf("%s: %w", step.Name, err)
			}
		}
		r.Changes = append(r.Changes, step.Deployed)
	}
	return nil
}

func newResult(access target.Access, dryRun bool) (Result, error) {
	result := Result{DryRun: dryRun, Changes: []Deployed{}, Notes: []string{}}
	if access.ReadOnly && !dryRun {
		return result, refusal.New("--read-only forbids every change: add --dry-run to see what would be done")
	}
	return result, nil
}
