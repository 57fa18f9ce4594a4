package rewrite

import (
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

var (
	codecsByName = map[string]parquet.Codec{
		"none": parquet.Uncompressed, "uncompressed": parquet.Uncompressed, "snappy": parquet.Snappy,
		"gzip": parquet.Gzip, "zstd": parquet.Zstd, "lz4": parquet.LZ4Raw, "lz4_raw": parquet.LZ4Raw,
	}
	extensions = map[parquet.Codec]string{
		parquet.Snappy: ".snappy", parquet.Gzip: ".gz", parquet.Zstd: ".zstd", parquet.LZ4Raw: ".lz4raw",
	}
)

// encoding is how the output of some files is stored. Unlike the shape, it has no effect on the rows.
type encoding struct {
	snapshot *delta.Snapshot
	inputs   []*delta.Add
	observed bool
	first    parquet.Codec
}

func (r *run) newEncoding(inputs []*delta.Add) *encoding {
	return &encoding{snapshot: r.snapshot, inputs: inputs, first: parquet.Snappy}
}

// observe takes note of a file that is about to be merged.
func (e *encoding) observe(file *fileRows) {
	groups := file.RowGroups
	if !e.observed && len(groups) > 0 && len(groups[0].Chunks) > 0 && groups[0].Chunks[0].Codec.Writable() {
		e.first = groups[0].Chunks[0].Codec
	}
	e.observed = true
}

// codec returns the codec that the table names, or else that of the first file.
func (e *encoding) codec() parquet.Codec {
	name, _ := e.snapshot.Metadata.Property("delta.parquet.compression.codec")
	if codec, named := codecsByName[strings.ToLower(name)]; named {
		return codec
	}
	return e.first
}
