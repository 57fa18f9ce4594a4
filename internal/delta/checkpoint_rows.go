package delta

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta/jsonscan"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
)

const (
	// A batch of actions is compressed while the next is gathered.
	batchRows  = 8192
	batchBytes = 1 << 20
	// checkpointGroupRows makes row groups, and sidecars, small enough for readers to share among their cores.
	checkpointGroupRows = 100_000
)

// actionWriter writes one Parquet file of a checkpoint. It ends with close or abandon.
type actionWriter struct {
	schema          *parquet.Schema
	adds, removes   []fileField
	out             *parquet.Writer
	filling, spare  *shredder
	writing         bug.Group
	rows, groupRows int
}

func (s *Snapshot) newActionWriter(out io.Writer, budget *memory.Budget, otherActions []*parquet.Node) (*actionWriter, error) {
	adds, err := s.addFields()
	if err != nil {
		return nil, err
	}
	w := &actionWriter{adds: adds, removes: removeFields(), filling: &shredder{}, spare: &shredder{}}
	add, remove := groupNode("add"), groupNode("remove")
	for _, field := range w.adds {
		add.Children = append(add.Children, field.node)
	}
	for _, field := range w.removes {
		remove.Children = append(remove.Children, field.node)
	}
	if w.schema, err = parquet.NewSchema(append([]*parquet.Node{add, remove}, otherActions...)...); err != nil {
		return nil, err
	}
	// No dictionaries: Fabric's SQL endpoint has failed on checkpoints that had them.
	// Without a Spark version, Spark 3 refuses to read very old dates, which statistics may hold.
	options := parquet.WriterOptions{Codec: parquet.Snappy, Budget: budget, KeyValues: map[string]string{"org.apache.spark.version": "3.5.0"}}
	if stats := add.Child("stats"); stats != nil {
		options.Opaque = stats.Column
	}
	w.out = parquet.NewWriter(out, w.schema, options)
	w.filling.reset(w.schema)
	return w, nil
}

func (w *actionWriter) writeLine(line logLine) error {
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	scanner := jsonscan.New(text)
	for name := range scanner.Fields {
		action := w.schema.Find(string(name))
		w.filling.pad(action)
		w.filling.json(action, 0, &scanner)
	}
	return w.endRow()
}

func (w *actionWriter) writeFile(file *Remove, removed bool) error {
	action, fields := w.schema.Root.Children[0], w.adds
	if removed {
		action, fields = w.schema.Root.Children[1], w.removes
	}
	w.filling.pad(action)
	for _, field := range fields {
		field.shred(w.filling, file)
	}
	return w.endRow()
}

// writeWithStats takes live files, and a page of their statistics that lasts only for the call.
func (w *actionWriter) writeWithStats(files []fileAction, stats *parquet.Page) error {
	if err := w.flush(); err != nil {
		return err
	}
	add := w.schema.Root.Children[0]
	given := add.Child("stats")
	for _, field := range w.adds {
		if field.node != given {
			field.shredAll(w.filling, files)
		}
	}
	w.rows, w.groupRows, w.filling.rows = w.rows+len(files), w.groupRows+len(files), len(files)
	if err := w.writing.Wait(); err != nil {
		return err
	}
	if err := w.out.Column(given.Column.Index).Write(stats); err != nil {
		return err
	}
	return w.flush()
}

func (w *actionWriter) endRow() error {
	w.rows++
	w.groupRows++
	if w.filling.rows++; w.filling.rows < batchRows && w.filling.bytes < batchBytes && w.groupRows < checkpointGroupRows {
		return nil
	}
	return w.flush()
}

func (w *actionWriter) flush() error {
	batch, endsGroup := w.filling, w.groupRows >= checkpointGroupRows
	if batch.rows == 0 {
		return nil
	}
	if err := cmp.Or(w.writing.Wait(), batch.err); err != nil {
		return err
	}
	w.filling, w.spare = w.spare, batch
	w.filling.reset(w.schema)
	if endsGroup {
		w.groupRows = 0
	}
	w.writing.Go(func() error {
		for _, action := range w.schema.Root.Children {
			batch.pad(action)
		}
		for i := range batch.pages {
			if err := w.out.Column(i).Write(&batch.pages[i]); err != nil {
				return err
			}
		}
		if endsGroup {
			return w.out.EndRowGroup()
		}
		return nil
	})
	return nil
}

func (w *actionWriter) close() error {
	if err := cmp.Or(w.flush(), w.writing.Wait()); err != nil {
		return err
	}
	return w.out.Close()
}

func (w *actionWriter) abandon() {
	_ = w.writing.Wait() // close has reported it, or the caller has an error already
	w.out.Abandon()
}
