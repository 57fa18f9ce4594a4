package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func schemaOf(t *testing.T, fields ...*parquet.Node) *parquet.Schema {
	schema, err := parquet.NewSchema(fields...)
	must(t, err)
	return schema
}

func randomNode(random *rand.Rand, name string, depth int) *parquet.Node {
	node := &parquet.Node{Name: name, Repetition: parquet.Repetition(random.IntN(3))}
	if node.Group = depth < 3 && random.IntN(3) == 0; node.Group {
		for i := range 1 + random.IntN(2) {
			node.Children = append(node.Children, randomNode(random, fmt.Sprint("f", i), depth+1))
		}
	} else if node.Type = parquet.PhysicalType(random.IntN(8)); node.Type == parquet.FixedLenByteArray {
		node.Length = Pick(random, 1, 4, 8, 9)
	}
	return node
}

// randomValue draws from distinct values, so that both runs and full dictionaries occur.
func randomValue(random *rand.Rand, node *parquet.Node, distinct int) any {
	if node.Group {
		group := Group{}
		for _, child := range node.Children {
			if child.Repetition == parquet.Repeated {
				var list []any
				for range random.IntN(4) {
					list = append(list, randomValue(random, child, distinct))
				}
				group[child.Name] = list
			} else if child.Repetition == parquet.Required || random.IntN(distinct+2) > 0 {
				group[child.Name] = randomValue(random, child, distinct)
			}
		}
		return group
	}
	n := int64(random.IntN(distinct) - distinct/2)
	switch node.Type {
	case parquet.Boolean:
		return Plain(n%2 == 0)
	case parquet.Float:
		return Plain(float32(n) / 3)
	case parquet.Double:
		return Plain(float64(n) / 3)
	case parquet.ByteArray:
		return strings.Repeat(fmt.Sprint(n, "é"), int(n&31))
	}
	return (Plain(n*0x1234567) + Plain(n))[:node.Column.Width()]
}

func randomTable(t *testing.T, random *rand.Rand) (*parquet.Schema, []Group) {
	schema := schemaOf(t, randomNode(random, "a", 0), randomNode(random, "b", 0), randomNode(random, "c", 0))
	rows, distinct := make([]Group, Pick(random, 1, 9, 400)), Pick(random, 1, 3, 40, 100_000)
	for i := range rows {
		rows[i] = randomValue(random, schema.Root, distinct).(Group)
	}
	return schema, rows
}

func readAll(file *parquet.File) (Columns, error) {
	columns := make(Columns, len(file.Schema.Columns))
	for group := range file.RowGroups {
		for i, column := range file.Schema.Columns {
			entries, err := Entries(column, file.Pages(group, column))
			if err != nil {
				return nil, err
			}
			columns[i] = append(columns[i], entries...)
		}
	}
	return columns, nil
}

func sameColumns(t *testing.T, got, want Columns) {
	t.Helper()
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("the entries differ:\n got %.600s\nwant %.600s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func readsAs(t *testing.T, data []byte, want Columns) {
	t.Helper()
	whole, err := parquet.OpenBytes(data, nil)
	must(t, err)
	ranged, err := parquet.Open(bytes.NewReader(data), int64(len(data)), &parquet.SchemaCache{})
	must(t, err)
	for _, file := range []*parquet.File{whole, ranged} {
		got, err := readAll(file)
		must(t, err)
		sameColumns(t, got, want)
	}
}

func eachSeed(t *testing.T, seeds int, test func(*testing.T, *rand.Rand)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func TestReadsWhatArrowWrites(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, random *rand.Rand) {
		schema, rows := randomTable(t, random)
		readsAs(t, Write(t, schema, rows, RandomStyle(random, schema)), Shred(schema, rows))
	})
}

func TestReadsPublicFilesAsArrowDoes(t *testing.T) {
	names, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "parquet"), "*.parquet"))
	must(t, err)
	compared := 0
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			data, err := os.ReadFile(name)
			must(t, err)
			if want, err := Read(data); err == nil {
				readsAs(t, data, want)
				compared++
				return
			}
			// What arrow-go cannot read must still open and give its rows.
			file, err := parquet.OpenBytes(data, nil)
			must(t, err)
			_, err = readAll(file)
			must(t, err)
		})
	}
	if compared < len(names)*9/10 || compared == 0 {
		t.Errorf("only %d of %d files were compared", compared, len(names))
	}
}

func TestDamageIsAnErrorAndNeverACrash(t *testing.T) {
	eachSeed(t, 40, func(t *testing.T, random *rand.Rand) {
		schema, rows := randomTable(t, random)
		data := Write(t, schema, rows[:min(len(rows), 30)], RandomStyle(random, schema))
		for range 150 {
			damaged := bytes.Clone(data)
			damaged[random.IntN(len(data))] = Pick(random, 0, 0x7f, 0xff, byte(random.Int()))
			file, err := parquet.OpenBytes(damaged, nil)
			if err == nil {
				_, err = readAll(file)
			}
			if err != nil && !errors.Is(err, parquet.ErrCorrupt) {
				t.Fatalf("the error does not say that the file is at fault: %v", err)
			}
		}
		if _, err := parquet.OpenBytes(data[:random.IntN(len(data))], nil); !errors.Is(err, parquet.ErrCorrupt) {
			t.Fatalf("a file that is cut short gave %v", err)
		}
	})
}
