package layout

import (
	"testing"

	"github.com/laketune/laketune/internal/delta"
)

func TestFilesThatDatabricksClusteredAreLeftAlone(t *testing.T) {
	for tag, want := range map[string]Class{"LIQUID_METADATA_ID": Clustered, cubeTag: Plain} {
		if got := ClassOf(&delta.Add{ClusteringProvider: liquidProvider, Tags: map[string]string{tag: "1"}}); got != want {
			t.Errorf("a file with the tag %s is %s, want %s", tag, got, want)
		}
	}
}
