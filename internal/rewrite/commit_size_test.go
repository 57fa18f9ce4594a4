package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
)

func TestCommitsStayFarWithinTheBudget(t *testing.T) {
	const files = 40
	// A remove repeats its file's tags, and each quote takes two bytes there.
	tags := map[string]string{"note": strings.Repeat(`"`, 250_000)}
	for name, binSize := range map[string]int{"one large bin": files, "many small bins": 2} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Legacy, Struct(Column("c", "long")))
			data := pt.Write(t, schemaOf(optional("c", long)), []pt.Group{{"c": pt.Plain(int64(7))}}, pt.Style{})
			var adds []*delta.Add
			for i := range files {
				adds = append(adds, &delta.Add{Path: fmt.Sprint(i), Size: int64(len(data)), Tags: tags})
				b.Write(adds[i].Path, string(data))
			}
			_, err := b.Latest().Commit(t.Context(), delta.Transaction{Operation: "WRITE", Adds: adds, DataChange: true})
			Must(t, err)

			result, err := rewrite.Run(t.Context(), b.Latest(), b.bins(binSize), rewrite.Options{Budget: memory.Of(memory.Minimum)})
			Must(t, err)
			Equal(t, "last version", result.Version, 3)
			for version := int64(2); version <= result.Version; version++ {
				if size := len(b.Read(LogName(version, "json"))); size > memory.Minimum/8 {
					t.Errorf("version %d takes %d bytes", version, size)
				}
			}
			Equal(t, "files removed, and rows", []int{len(result.Removed), len(b.rows())}, []int{files, files})
		})
	}
}
