package maintain

import (
	"context"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/refusal"
)

// ClusterByResult gives a table's clustering columns before and after.
type ClusterByResult struct {
	// Version is the new commit's or, if nothing was committed, the table's.
	Version   int64    `json:"version"`
	Committed bool     `json:"committed"`
	Before    []string `json:"before"`
	After     []string `json:"after"`
}

// ClusterBy changes the columns of a table that has the clustering feature. It rewrites no file.
func ClusterBy(ctx context.Context, table delta.Table, columns [][]string) (ClusterByResult, error) {
	return pastConflicts(func() (ClusterByResult, error) { return clusterOnce(ctx, table, columns) })
}

func clusterOnce(ctx context.Context, table delta.Table, columns [][]string) (ClusterByResult, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return ClusterByResult{}, err
	}
	if err := snapshot.CheckSupported(delta.OpSetProperties); err != nil {
		return ClusterByResult{}, err
	}
	order, physical, err := clusteringOf(snapshot, columns)
	if err != nil {
		return ClusterByResult{}, err
	}
	before, _ := layout.Clustering(snapshot) // Columns that cannot be used are a reason to change them.
	result := ClusterByResult{snapshot.Version, false, append([]string{}, before.Names()...), append([]string{}, order.Names()...)}
	if current, err := snapshot.ClusteringColumns(); err == nil && slices.EqualFunc(current, physical, slices.Equal) {
		return result, nil
	}
	result.Version, err = snapshot.Commit(ctx, delta.Transaction{
		Operation: "CLUSTER BY", Domains: []delta.DomainMetadata{delta.ClusteringDomain(physical)},
		Parameters: map[string]string{
			"oldClusteringColumns": strings.Join(result.Before, ","), "newClusteringColumns": strings.Join(result.After, ","),
		},
	})
	result.Committed = err == nil
	return result, err
}

func clusteringOf(snapshot *delta.Snapshot, columns [][]string) (order *layout.Order, physical [][]string, err error) {
	if order, err = layout.OrderBy(snapshot, columns); order == nil || err != nil {
		return nil, nil, err
	}
	if !snapshot.HasFeature("clustering") {
		return nil, nil, refusal.New("CLUSTER BY would add the feature clustering to the table's protocol, which laketune never "+
			"changes. %s", alterInSpark(snapshot, "CLUSTER BY ("+strings.Join(order.Names(), ", ")+")"))
	}
	for _, column := range order.Columns {
		if column.Kind == delta.Boolean || column.Kind == delta.Binary {
			return nil, nil, refusal.New("column %s is a boolean or a binary, which Spark cannot cluster by", column)
		}
		physical = append(physical, column.Physical)
	}
	return order, physical, nil
}
