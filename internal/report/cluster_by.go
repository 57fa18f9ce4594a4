package report

import (
	"cmp"
	"strings"

	"github.com/laketune/laketune/internal/action"
)

// ClusterBy shows a change of clustering columns.
func (s *Screen) ClusterBy(result action.ClusterByResult) {
	columns := cmp.Or(strings.Join(result.After, ", "), "no column")
	if !result.Committed {
		s.Line("%s: already clustered by %s at version %s.", bold(result.Name), columns, result.Version)
		return
	}
	s.Line("%s: clustered by %s from version %s.", bold(result.Name), columns, result.Version)
	if len(result.Before) > 0 && len(result.After) > 0 {
		s.Line("Files that are clustered already stay as they are until optimize --full.")
	}
}
