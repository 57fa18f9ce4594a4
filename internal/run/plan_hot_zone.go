package run

import (
	"context"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/plan"
)

// mutationHistory is how many commits are searched for a pattern of mutations.
const mutationHistory = 100

// readHotZone finds the files that the latest mutations touched, and how old those were.
func readHotZone(ctx context.Context, table delta.Table) (plan.HotZone, error) {
	history, err := table.History(ctx, mutationHistory)
	mutations := plan.Mutations(history)
	if err != nil || len(mutations) == 0 {
		return plan.HotZone{}, err
	}
	touched := map[string]delta.Remove{}
	for _, mutation := range mutations {
		removed, err := table.RemovedBy(ctx, mutation.Version)
		if err != nil {
			return plan.HotZone{}, err
		}
		for _, file := range removed {
			touched[file.Path] = file
		}
	}
	// A remove does not say when its file was written, but the version before the first mutation does.
	first, zone := mutations[len(mutations)-1], plan.NewHotZone(mutations[0])
	youngest := int64(0)
	if before, err := table.SnapshotAt(ctx, first.Version-1); err == nil {
		err = before.Files(ctx, delta.WithPath|delta.WithPartitionValues, func(file *delta.Add) error {
			youngest = max(youngest, file.ModificationTime)
			if _, found := touched[file.Path]; found {
				zone.Touched(file.PartitionKey(), file.ModificationTime)
				delete(touched, file.Path)
			}
			return nil
		})
		if err != nil {
			return plan.HotZone{}, err
		}
	}
	// The other files are younger than that version. If it is gone from the log, their whole partitions count.
	for _, file := range touched {
		zone.Touched(file.PartitionKey(), youngest+1)
	}
	return zone, ctx.Err()
}
