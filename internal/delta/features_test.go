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

func TestPreviewOfTypeWideningDatesNewFiles(t *testing.T) {
	for feature, want := range map[string]*int64{"+typeWidening-preview": new(int64(1)), "+typeWidening": nil} {
		table := New(t, Features(feature), Metadata(), Add("a"))
		_, err := table.Latest().Commit(t.Context(), mergeOf(table.Live()))
		Must(t, err)
		Equal(t, feature, table.Live()[0].DefaultRowCommitVersion, want)
	}
}
