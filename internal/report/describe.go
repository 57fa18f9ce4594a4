package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/inspect"
)

// Describe shows a table's details, columns and properties.
func (s *Screen) Describe(table inspect.Description) {
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
	rows := [][]any{
		{faint("Name"), bold(table.Name)},
		{faint("Location"), table.Location},
		{faint("Id"), table.ID},
		{faint("Description"), optional(table.Description, plain)},
		{faint("Created (UTC)"), optional(table.CreatedAt, clock)},
		{faint("Modified (UTC)"), optional(table.LastModified, clock)},
	}
	for _, figure := range totalsFigures {
		rows = append(rows, []any{faint(figure.name), figure.format(table.Totals)})
	}
	s.grid(nil, append(rows, [][]any{
		{faint("Checkpoint"), optional(table.CheckpointVersion, plain)},
		{faint("Deleted rows"), number(table.DeletedRows)},
		{faint("Partitioned by"), list(table.PartitionColumns)},
		{faint("Clustered by"), list(table.ClusteringColumns)},
		{faint("Protocol"), fmt.Sprintf("reader %d, writer %d", table.MinReaderVersion, table.MinWriterVersion)},
		{faint("Features"), list(table.Features)},
	}...))

	rows = nil
	for _, column := range table.Columns {
		if !column.Nullable {
			column.Type += " not null"
		}
		rows = append(rows, []any{column.Name, column.Type})
	}
	s.Line("")
	s.grid([]string{"COLUMN", "TYPE"}, rows)
	s.properties(table.Properties)
	for _, note := range table.Notes {
		s.Line("")
		s.paragraph(faint("note: "), note)
	}
}

func (s *Screen) properties(properties map[string]string) {
	var rows [][]any
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		rows = append(rows, []any{key, properties[key]})
	}
	if rows != nil {
		s.Line("")
		s.grid([]string{"PROPERTY", "VALUE"}, rows)
	}
}

// exactClock includes the milliseconds, without which TIMESTAMP AS OF would find the version before.
func exactClock(t time.Time) string { return t.Format(time.DateTime + ".000") }

// History shows a line for each commit.
func (s *Screen) History(result inspect.HistoryResult) {
	var rows [][]any
	for _, commit := range result.Commits {
		rows = append(rows, []any{
			commit.Version, optional(commit.Timestamp, exactClock), optional(commit.Operation, plain),
			number(int64(commit.FilesAdded)), number(int64(commit.FilesRemoved)), size(commit.BytesAdded),
			optional(commit.Engine, plain),
		})
	}
	s.grid([]string{">VERSION", "TIME (UTC)", "OPERATION", ">ADDED", ">REMOVED", ">WRITTEN", "ENGINE"}, rows)
}
