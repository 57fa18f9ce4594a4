package local

import (
	"os"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/storage"
)

func TestAProbeShowsThatTheDisksClockIsBehind(t *testing.T) {
	for _, ahead := range []time.Duration{0, time.Hour} {
		disk, folder := New().(*store), t.TempDir()
		disk.now = func() time.Time { return systemTime().Add(ahead) }
		storage.ReadClock(t.Context(), disk, nameOf(folder)+"/clock")
		if lag := disk.ClockLag().Round(time.Hour); lag != ahead {
			t.Errorf("got a lag of %s, want %s", lag, ahead)
		}
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("the probe left %v (%v)", left, err)
		}
	}
}
