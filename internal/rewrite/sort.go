package rewrite

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/curve"
	"github.com/laketune/laketune/internal/parquet/merge"
	"github.com/laketune/laketune/internal/units"
)

// blocksHeld is a sort's workspace in blocks, with the half that goes to the writer.
const blocksHeld = 10

// sortBlockBytes grows with the square root of a bin. Small blocks sort within the processor's cache, but too many
// of them make the merge read in slivers.
func sortBlockBytes(binBytes int64) int64 {
	return int64(math.Sqrt(float64(max(binBytes, 1<<20)) * (512 << 10)))
}

// sorting is how one bin is sorted.
type sorting struct {
	*layout.Order
	layout.Tiling
}

// sortingOf gives nil for a bin whose rows stay as they lie.
func (r *run) sortingOf(bin []delta.Add) *sorting {
	if order := r.Rules.OrderFor(bin); order != nil {
		return &sorting{order, r.Rules.TilingFor(bin, r.TargetSize)}
	}
	return nil
}

// writeSorted writes the rows in order, and marks the files as sorted.
func (r *run) writeSorted(ctx context.Context, in *passInput, order *sorting, room workspace) (*output, error) {
	schema, writing := in.shape.Schema, room/2
	options := merge.SortOptions{
		Schema: schema, Budget: r.Budget, Key: r.key, Meter: meterOf(ctx), Strips: order.Strips, HeldBytes: writing.inputBytes(),
		BlockBytes: min(int64(room)/blocksHeld, sortBlockBytes(sizeOf(in.files))), DictionaryBytes: writing.columnBytes(len(schema.Columns)),
	}
	for _, column := range order.Columns {
		if node := schema.Find(column.Physical...); node != nil {
			options.By = append(options.By, node.Column)
		} else {
			options.Strips = nil // The column is kept absent, so it has one value in all these rows.
		}
	}
	var rows merge.Input = in
	if len(options.By) > 0 {
		sorted, err := r.sortRows(ctx, in, options)
		if err != nil {
			return nil, err
		}
		defer sorted.Close()
		rows = sorted
	}
	out, err := r.write(ctx, rows, in.shape, in.encoding, in.used[0].PartitionValues, order.Aim, writing)
	if err != nil {
		return nil, err
	}
	for _, add := range out.added {
		order.Mark(add, r.Rules.Run)
	}
	return out, nil
}

// sortRows reads the files twice: their sort columns, to rank the values, and then everything.
func (r *run) sortRows(ctx context.Context, in *passInput, options merge.SortOptions) (*merge.Sorted, error) {
	rankers, err := r.rank(ctx, in.files, options)
	if err != nil {
		return nil, err
	}
	return merge.Sort(ctx, in, rankers, options)
}

func (r *run) rank(ctx context.Context, files []*delta.Add, options merge.SortOptions) ([]*curve.Ranker, error) {
	keys := r.newBinInput(ctx, files, options.HeldBytes)
	defer keys.close()
	keys.only, keys.progress = options.By, func(int64) {}
	if err := keys.advance(); err != nil {
		return nil, err
	}
	return merge.Rank(ctx, keys, options)
}

// checkDisks makes sure that the sorted bins can be written, and that the largest can spill.
func (r *run) checkDisks(ctx context.Context, bins [][]delta.Add) error {
	var largest []delta.Add
	var largestBytes, total int64
	for _, bin := range bins {
		if r.Rules.OrderFor(bin) != nil {
			bytes := layout.LiveBinBytes(bin)
			if total += bytes; bytes > largestBytes {
				largest, largestBytes = bin, bytes
			}
		}
	}
	if largest == nil {
		return nil
	}
	if table := r.snapshot.Table; !table.Store.Remote() {
		if err := needSpace(table.Location(), total, "the sorted files", "free some space, or sort fewer partitions with --where"); err != nil {
			return err
		}
	}
	growth, err := r.uncompressedGrowth(ctx, largest)
	if err != nil {
		return err
	}
	return needSpace(os.TempDir(), int64(growth*float64(largestBytes))-r.Budget.SpoolBytes(), "the sort's temporary files",
		"point TMPDIR at a larger disk, raise --memory, or hand the job to Spark or Fabric with --engine")
}

// freeSpace is a variable for the sake of tests, which cannot fill a disk.
var freeSpace = memory.FreeDisk

func needSpace(folder string, bytes int64, what, advice string) error {
	if bytes <= 0 {
		return nil
	}
	free, err := freeSpace(folder)
	if err != nil {
		return fmt.Errorf("find room for %s in %s: %w", what, folder, err)
	}
	if free < bytes {
		return fmt.Errorf("%s need about %s in %s, which has %s free: %s", what, units.Size(bytes), folder, units.Size(free), advice)
	}
	return nil
}

// uncompressedGrowth estimates, from a few footers, how many times their size some files take while they are sorted.
func (r *run) uncompressedGrowth(ctx context.Context, files []delta.Add) (float64, error) {
	const footers, keyBytes = 4, 4
	var stored, spilled int64
	for i := 0; i < len(files); i += len(files)/footers + 1 {
		footer, err := r.opener.Footer(ctx, &files[i])
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", files[i].Path, err)
		}
		stored, spilled = stored+files[i].Size, spilled+keyBytes*footer.Rows()+uncompressedBytes(footer)
	}
	return float64(spilled) / float64(max(stored, 1)), nil
}

func uncompressedBytes(footer *parquet.Footer) (bytes int64) {
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Chunks {
			bytes += chunk.UncompressedSize
		}
	}
	return bytes
}
