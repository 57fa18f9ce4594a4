package delta_test

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestDeletionVectorFilesWithAndWithoutAVersionByte(t *testing.T) {
	table, want := Empty(t), []uint64{3, 7}
	vector, err := table.WriteDeletionVector(t.Context(), roaring64.BitmapOf(want...))
	Must(t, err)
	name := table.Names("")[0]
	whole := table.Read(name)

	table.Write(name, "\x02"+whole[1:])
	_, err = table.DeletedRows(t.Context(), &delta.Add{DeletionVector: vector})
	Fails(t, err, "format version 2")

	vector.Offset = nil
	for _, content := range []string{whole, whole[1:]} {
		table.Write(name, content)
		rows, err := table.DeletedRows(t.Context(), &delta.Add{DeletionVector: vector})
		Must(t, err)
		Equal(t, "rows of a vector with no offset", rows.ToArray(), want)
	}
}
