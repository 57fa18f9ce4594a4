package memory

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestSpoolsPastTheBudgetGoToDiskAndComeBackWhole(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	budget, want := Of(3*2*blockSize), make([]byte, 9*blockSize+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	spools := []*Spool{budget.NewSpool(), budget.NewSpool()}
	for part := range slices.Chunk(want, 50_001) {
		for _, spool := range spools {
			if _, err := spool.Write(part); err != nil {
				t.Fatal(err)
			}
		}
	}
	if held, allowed := budget.blocks.inUse, budget.blocks.limit+len(spools); held > allowed {
		t.Errorf("%d blocks are in memory, over the %d allowed", held, allowed)
	}
	ranged, err := io.ReadAll(io.NewSectionReader(spools[0], 70_000, 1<<30))
	if err != nil || !bytes.Equal(ranged, want[70_000:]) {
		t.Errorf("ranged reads differ (%v)", err)
	}
	spools[0].Release()
	var drained bytes.Buffer
	if err := spools[1].Drain(&drained); err != nil || !bytes.Equal(drained.Bytes(), want) {
		t.Errorf("drained bytes differ (%v)", err)
	}
	if left, _ := os.ReadDir(folder); budget.blocks.inUse != 0 || budget.blocks.scratch != nil || len(left) > 0 {
		t.Error("something was not given back")
	}
}

func TestAReservationWaitsForRoomAndNeverWantsMoreThanThereIs(t *testing.T) {
	budget := Of(300)
	all, err := budget.Reserve(t.Context(), 1000)
	if err != nil || all.Bytes != 100 {
		t.Fatalf("reserved %d (%v)", all.Bytes, err)
	}
	if budget.free.TryAcquire(1) {
		t.Error("there was room beside a reservation of everything")
	}
	all.Release()
	if _, err := budget.Reserve(context.Background(), 100); err != nil {
		t.Error(err)
	}
}
