package delta_test

import (
	"testing"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
)

func TestFeaturesThatMayChangeReplayAreNotRead(t *testing.T) {
	for _, feature := range []string{"adaptiveMetadata-preview", "redirectReaderWriter-preview", "future"} {
		_, err := New(t, Features("+geospatial", "+"+feature), Metadata()).Snapshot(t.Context())
		Fails(t, err, "support: "+feature)
		Equal(t, "is a refusal", refusal.Is(err), true)
	}
}
