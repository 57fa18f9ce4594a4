package eventlog_test

import (
	"archive/zip"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory/memorytest"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/spark/sparktest"
	"github.com/laketune/laketune/internal/storage"
)

type inMemory struct{ *strings.Reader }

func (inMemory) Close() error { return nil }

func readBytes(t *testing.T, content string) ([]*eventlog.Application, error) {
	file := eventlog.File{Location: "log", Name: "log", Open: func(context.Context) (storage.File, error) {
		return inMemory{strings.NewReader(content)}, nil
	}}
	return eventlog.Log{Location: "log", Parts: []eventlog.File{file}}.Read(t.Context())
}

func zstdFrame(text string) string {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	return string(encoder.EncodeAll([]byte(text), nil))
}

// framings returns a line in each of the framings that Spark writes.
func framings(t testing.TB, line string) map[string]string {
	big, little := binary.BigEndian, binary.LittleEndian
	block := snappy.Encode(nil, []byte(line))
	literals := []byte{}
	for part := range slices.Chunk([]byte(line), 32) {
		literals = append(append(literals, byte(len(part)-1)), part...)
	}
	lz4Block := append([]byte{0xf0, byte(len(line) - 15)}, line...)
	lz4Header := little.AppendUint32(little.AppendUint32([]byte("LZ4Block\x20"), uint32(len(lz4Block))), uint32(len(line)))
	return map[string]string{
		"snappy": string(big.AppendUint32([]byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"), uint32(len(block)))) + string(block),
		"lzf":    string(big.AppendUint16(big.AppendUint16([]byte("ZV\x01"), uint16(len(literals))), uint16(len(line)))) + string(literals),
		"lz4":    string(little.AppendUint32(lz4Header, eventlog.LZ4Checksum([]byte(line)))) + string(lz4Block),
		"zstd":   zstdFrame(line), "gzip": gzipped(line),
		"zip": zipped(t, zip.Store, "v2/events_1_a", line, "v2/events_2_a", gzipped(line)), "cut zip": zipped(t, zip.Deflate, "a", line)[:130],
	}
}

const startLine = `{"Event":"SparkListenerApplicationStart","App ID":"a","Timestamp":1}` + "\n"

func FuzzLog(f *testing.F) {
	for _, framed := range framings(f, startLine) {
		f.Add(framed)
	}
	join := sparktest.Node{Detail: "SortMergeJoin [a#1], [b#2]", Children: []sparktest.Node{sparktest.Scan("t", 3, 9, "[EqualTo(a,1)]")}}
	f.Add(sparktest.New(1).Query(join, tasks{Count: 1, Millis: 3}).End())
	f.Add(sparktest.New(1).Write(2, tasks{Count: 1, Millis: 3}).End())
	f.Add(`{"category":"EventLog","fabricLivyId":"","applicationId":"b","properties":` + startLine[:len(startLine)-1] + "}")
	f.Add(`{"Event":"QueryProgressEvent","progress":{"id":"s","batchId":1,"durationMs":{"triggerExecution":5},"stateOperators":[{}]}}`)
	f.Fuzz(func(t *testing.T, content string) {
		memorytest.Cap(t, 1<<30)
		if applications, err := readBytes(t, content); (err == nil) == (len(applications) == 0) {
			t.Errorf("got %d applications and %v", len(applications), err)
		}
	})
}

func TestEachFramingIsRead(t *testing.T) {
	for name, framed := range framings(t, startLine) {
		if applications, err := readBytes(t, framed); err != nil || applications[0].ID != "a" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBombsAreGivenUp(t *testing.T) {
	frames := func(text string, count int) string {
		return zstdFrame(startLine) + strings.Repeat(zstdFrame(text), count)
	}
	const megabyte = 1 << 20
	for name, test := range map[string]struct{ content, cause string }{
		"blank lines":      {frames(strings.Repeat("\n", megabyte), 100), "expands to more than"},
		"one endless line": {zipped(t, zip.Deflate, "a", frames(strings.Repeat("x", megabyte), 10_000)), "expands to more than"},
		"operators": {
			startLine + `{"Event":"SparkListenerSQLExecutionStart","sparkPlanInfo":{"children":[` + strings.Repeat("{},", megabyte) + "{}]}}",
			"too large for --memory",
		},
		"nesting":    {startLine + `{"Event":"SparkListenerJobEnd","x":` + strings.Repeat("[", 100_000) + "}", "1 line could not be read"},
		"block size": {framings(t, startLine)["snappy"] + "\x7f\xff\xff\xff", "block is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			memorytest.Cap(t, 160<<20)
			applications, err := readBytes(t, test.content)
			deltatest.Must(t, err)
			if said := fmt.Sprint(applications[0].Partial); !strings.Contains(said, test.cause) {
				t.Errorf("got %s, want %q", said, test.cause)
			}
		})
	}
}
