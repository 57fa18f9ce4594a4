package action

import (
	"context"
	"errors"

	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/target"
)

// ClusterBy changes a clustered table's columns. To the policy it is a change of properties.
// Its result is a ClusterByResult.
type ClusterBy struct {
	// Columns holds the path of each column.
	Columns [][]string
}

// ClusterByResult is a change of a table's clustering columns.
type ClusterByResult struct {
	target.Subject
	maintain.ClusterByResult
}

// Kind implements Action.
func (ClusterBy) Kind() *Kind { return PropertiesKind }

// Merge implements Action. No check asks for this action, so there is never another.
func (c ClusterBy) Merge(Action) Action { return c }

// Assess implements Action.
func (c ClusterBy) Assess(context.Context, *Session) (Repair, error) { return Repair{Action: c}, nil }

// Prepare implements Action.
func (c ClusterBy) Prepare(_ context.Context, session *Session, terms Terms) (Work, error) {
	if terms.DryRun {
		return Work{}, errors.New("CLUSTER BY has no dry run")
	}
	run := func(ctx context.Context) (Outcome, error) {
		result, err := maintain.ClusterBy(ctx, session.Table.Table, c.Columns)
		return Outcome{Changed: result.Committed, Result: ClusterByResult{session.Table.Subject(), result}}, err
	}
	return Work{Run: run}, nil
}

// Delegate implements Action.
func (ClusterBy) Delegate(context.Context, *Session, Terms, Remote) (Work, error) {
	return Work{}, &Declined{"ALTER TABLE always runs locally"}
}
