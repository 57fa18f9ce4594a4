package action

import (
	"context"
	"maps"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/optimize"
	"github.com/laketune/laketune/internal/sql"
)

// OptimizeKind is the kind of Optimize.
var OptimizeKind = &Kind{Name: "optimize", Rewrites: true, FewestFiles: 2}

// Optimize merges small files, sorts, and rewrites flawed files. Its result is an OptimizeResult.
type Optimize struct {
	// Where and Partitions, a set of partition keys, each narrow the work unless they are nil.
	Where      *sql.Predicate
	Partitions map[string]bool
	// ZOrder holds the path of each column to sort by. Full also sorts the files that are sorted already.
	ZOrder [][]string
	Full   bool
	// VOrder asks for V-Order in every file of the partitions.
	VOrder bool

	// The rest is set by checks.

	// Sort takes files because they are not sorted yet.
	Sort bool
	// Mend takes the files that have these flaws, whatever their size. With OnlyMend, no other file is taken.
	Mend     facts.Flaws
	OnlyMend bool

	// selected is the selection that Assess made.
	selected *optimize.Selection
}

// Kind implements Action.
func (Optimize) Kind() *Kind { return OptimizeKind }

// Merge implements Action.
func (o Optimize) Merge(action Action) Action {
	other := action.(Optimize)
	o.Partitions = unionOfPartitions(o.Partitions, other.Partitions)
	o.VOrder = o.VOrder || other.VOrder
	o.Sort = o.Sort || other.Sort
	o.Mend |= other.Mend
	o.OnlyMend = o.OnlyMend && other.OnlyMend
	return o
}

// unionOfPartitions returns the keys that are in either set. Nil stands for the whole table.
func unionOfPartitions(a, b map[string]bool) map[string]bool {
	if a == nil || b == nil {
		return nil
	}
	union := maps.Clone(a)
	maps.Copy(union, b)
	return union
}

// Absorb implements Absorber. It keeps a purge out of the partitions that are compacted, since compacting drops deleted
// rows too, and the same rows would be written twice.
func (o Optimize) Absorb(other Action) (merged, rest Action) {
	purge, isPurge := other.(Purge)
	if !isPurge {
		return o, other
	}
	if o.Partitions != nil && purge.reachesBeyond(o.Partitions) {
		purge.except = o.Partitions
		return o, purge
	}
	o.OnlyMend = false
	return o, nil
}

// Assess implements Action.
func (o Optimize) Assess(ctx context.Context, session *Session) (Repair, error) {
	if o.ZOrder == nil && session.Choices.ZOrder != "" {
		snapshot, err := session.Snapshot(ctx)
		if err != nil {
			return Repair{}, err
		}
		if order, _ := facts.WantedOrder(snapshot, session.Choices); order != nil {
			o.ZOrder = order.Paths()
		}
	}
	repair, selected, err := o.request(session).assess(ctx, session)
	o.selected = selected
	repair.Action = o
	return repair, err
}

// Prepare implements Action.
func (o Optimize) Prepare(ctx context.Context, session *Session, terms Terms) (Work, error) {
	return o.request(session).prepare(ctx, session, terms)
}

// Delegate implements Action.
func (o Optimize) Delegate(ctx context.Context, session *Session, terms Terms, remote Remote) (Work, error) {
	request := o.request(session)
	if !session.IsDiagnosed() {
		return request.delegate(ctx, session, terms, remote)
	}
	// A remote engine remembers clustering columns but not a Z-order, which its plain OPTIMIZE would undo.
	if order := session.Profile.Order; request.ZOrder == nil && order != nil && !order.Liquid {
		request.ZOrder = order.Paths()
	}
	work, err := request.delegate(ctx, session, terms, remote)
	if session.Profile.MixedOrders {
		work.Hold = NeedsLocal.Because("its partitions are sorted by different columns, which only --engine local keeps")
		work.Statement = ""
	}
	return work, err
}

func (o Optimize) request(session *Session) rewriteRequest {
	request := rewriteRequest{
		Options: optimize.Options{Choices: session.Choices, Where: o.Where, Partitions: o.Partitions, ZOrder: o.ZOrder, Full: o.Full},
		kind:    OptimizeKind, vOrder: o.VOrder, mend: o.Mend, onlyMend: o.OnlyMend, selected: o.selected,
	}
	if !session.IsDiagnosed() {
		return request
	}
	request.Unsorted = optimize.LeaveUnsorted
	if o.Sort {
		request.Unsorted = optimize.TakeUnsorted
	}
	switch profile := session.Profile; {
	case profile.WantedOrder != nil:
		request.ZOrder = profile.WantedOrder.Paths()
	case o.Sort && profile.Order == nil:
		request.ZOrder = profile.MeasuredOrder.Paths()
	}
	return request
}
