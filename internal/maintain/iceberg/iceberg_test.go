package iceberg

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/testenv"
)

const entrySchema = `{"type":"record","name":"entry","fields":[{"name":"snapshot_id","type":["null","long"]},
	{"name":"data_file","type":{"type":"record","name":"file","fields":[{"name":"file_path","type":"string"},
	{"name":"partition","type":{"type":"fixed","name":"two","size":2}},{"name":"again","type":"two"},
	{"name":"bounds","type":{"type":"array","items":"string"}}]}}]}`

func appendText(to []byte, text string) []byte {
	return append(binary.AppendVarint(to, int64(len(text))), text...)
}

// manifest spells an Avro file with an entry for each path.
func manifest(codec string, paths ...string) string {
	var block []byte
	for _, name := range paths {
		block = append(appendText(append(block, 2, 42), name), "1234"...)
		block = append(appendText(append(block, 2), "/t/bound"), 0)
	}
	switch codec {
	case "deflate":
		var deflated bytes.Buffer
		writer, _ := flate.NewWriter(&deflated, flate.BestSpeed)
		_, _ = writer.Write(block)
		_ = writer.Close()
		block = deflated.Bytes()
	case "snappy":
		block = append(snappy.Encode(nil, block), "csum"...)
	case "zstandard":
		writer, _ := zstd.NewWriter(nil)
		block = writer.EncodeAll(block, nil)
	}
	file, marker := binary.AppendVarint([]byte(avroMagic), 2), strings.Repeat("s", syncBytes)
	for _, text := range []string{"avro.schema", entrySchema, "avro.codec", codec} {
		file = appendText(file, text)
	}
	file = binary.AppendVarint(append(append(file, 0), marker...), int64(len(paths)))
	return string(appendText(file, string(block))) + marker
}

func TestManifestsAreReadInEveryCodec(t *testing.T) {
	for _, codec := range []string{"null", "deflate", "snappy", "zstandard"} {
		paths, err := stringsOfField([]byte(manifest(codec, "/t/a", "/t/b")), "file_path")
		Must(t, err)
		Equal(t, codec, paths, []string{"/t/a", "/t/b"})
	}
}

func TestAManifestThatIsCutShortIsAnError(t *testing.T) {
	whole := manifest("null", "/t/a")
	headerSize := strings.Index(whole, strings.Repeat("s", syncBytes)) + syncBytes
	for size := range len(whole) {
		_, err := stringsOfField([]byte(whole[:size]), "file_path")
		Equal(t, "fails", err != nil, size != headerSize)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(manifest("null", "/t/a")))
	f.Fuzz(func(t *testing.T, content []byte) {
		paths, err := stringsOfField(content, "file_path")
		if err != nil && paths != nil {
			t.Errorf("got %q beside %v", paths, err)
		}
	})
}

func TestARewriteIsRefusedWhileALiveFileMayBeNamed(t *testing.T) {
	for name, test := range map[string]struct {
		files   map[string]string
		refused bool
	}{
		"no folder":        {nil, false},
		"another's folder": {map[string]string{"notes.json": ""}, false},
		"a live file":      {map[string]string{"v1.metadata.json": "", "m.avro": manifest("null", "s3://b/t/p=a b/live")}, true},
		"only old files":   {map[string]string{"v1.metadata.json": "", "m.avro": manifest("null", "s3://b/t/old")}, false},
		"damaged":          {map[string]string{"v1.metadata.json": "", "m.avro": "x", "n.avro": manifest("null", "/old")}, true},
		"virtual":          {map[string]string{"v1.metadata.json": "", "m.avro": manifest("null", "/p=a b/live"), conversionLog: ""}, false},
	} {
		table := New(t, Legacy, Metadata(), Add("p=a%20b/live"))
		for file, content := range test.files {
			table.Write(Folder+"/"+file, content)
		}
		err := CheckRewrite(t.Context(), table.Latest())
		Equal(t, name, []bool{err != nil, refusal.Is(err)}, []bool{test.refused, test.refused})
	}
}

func TestManifestsThatIcebergWrote(t *testing.T) {
	table := Open(t, filepath.Join(testenv.Shared(t, "corpus"), "tables/unitycatalog/marksheet_uniform"))
	files, err := NamedFiles(t.Context(), table.Table)
	Must(t, err)
	Must(t, files.Doubt)
	Must(t, CheckRewrite(t.Context(), table.Latest())) // It has UniForm.
	Equal(t, "the live file, and another", []bool{files.Holds(table.Table, table.LivePaths()), files.Holds(table.Table, "a")}, []bool{true, false})
}
