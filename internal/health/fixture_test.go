package health

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

const (
	mib = policy.MiB
	gib = policy.GiB
	day = 24 * time.Hour

	warehouse = "Sales.Warehouse/Tables/dbo/t"
	mirrored  = "Sales.MirroredDatabase/Tables/dbo/t"
)

var (
	forSpark      = policy.Choices{Consumer: policy.Spark}
	forSQL        = policy.Choices{Consumer: policy.SQL}
	forDirectLake = policy.Choices{Consumer: policy.DirectLake}
	bronze        = policy.Choices{Layer: policy.Bronze}
)

// fixture is a table whose log is spelled out, so that its files may have any size without being there.
type fixture struct {
	*deltatest.Table
	t        *testing.T
	now      time.Time
	options  facts.Options
	versions int64
	files    int
	// definition goes into the first commit.
	definition []string
}

func newTable(t *testing.T, properties ...string) *fixture {
	now := time.Now()
	return &fixture{
		Table: deltatest.Empty(t), t: t, now: now, options: facts.Options{Now: now},
		definition: []string{deltatest.Legacy, deltatest.Metadata(properties...)},
	}
}

func (f *fixture) in(folder string) *fixture {
	f.Table = deltatest.Open(f.t, filepath.Join(f.Path(""), folder))
	return f
}

func (f *fixture) defined(protocol, metadata string) *fixture {
	f.definition = []string{protocol, metadata}
	return f
}

func (f *fixture) partitioned() *fixture {
	schema := deltatest.Struct(deltatest.Column("id", "long"), deltatest.Column("p", "integer"))
	return f.defined(deltatest.Legacy, deltatest.MetadataOf(schema, []string{"p"}))
}

func (f *fixture) chosen(choices policy.Choices) *fixture {
	f.options.Choices = choices
	return f
}

func (f *fixture) deep() *fixture {
	f.options.Deep = true
	return f
}

// commit writes the next version. The details are further members of its commitInfo.
func (f *fixture) commit(age time.Duration, operation, details string, actions ...string) *fixture {
	info := fmt.Sprintf(`{"commitInfo":{%s"timestamp":%d,"operation":%q}}`, details, f.now.Add(-age).UnixMilli(), operation)
	f.WriteCommit(f.versions, append(append(f.definition, info), actions...)...)
	f.versions, f.definition = f.versions+1, nil
	return f
}

// files describes some files that are alike. Their rows default to 1,000.
type files struct {
	count         int
	size, rows    int64
	deleted       int64
	partitions    int // if set, each gets count files
	stats, fields string
}

func (f *fixture) adds(kinds ...files) (actions []string) {
	for _, kind := range kinds {
		rows := cmp.Or(kind.rows, 1000)
		stats := fmt.Sprintf(`{"numRecords":%d,"minValues":{"id":1},"maxValues":{"id":2},"nullCount":{"id":0}}`, rows)
		for i := range kind.count * max(kind.partitions, 1) {
			fields := []string{fmt.Sprintf(`"size":%d`, kind.size)}
			if kind.stats != noStats {
				fields = append(fields, deltatest.Stats(cmp.Or(kind.stats, stats)))
			}
			if kind.partitions > 0 {
				fields = append(fields, fmt.Sprintf(`"partitionValues":{"p":"%d"}`, i%kind.partitions))
			}
			if kind.deleted > 0 {
				fields = append(fields, fmt.Sprintf(
					`"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":1,"cardinality":%d}`, kind.deleted))
			}
			if kind.fields != "" {
				fields = append(fields, kind.fields)
			}
			actions = append(actions, deltatest.Add(fmt.Sprintf("f%d.parquet", f.files), fields...))
			f.files++
		}
	}
	return actions
}

const noStats = "none"

// with loads files in one commit, long ago.
func (f *fixture) with(kinds ...files) *fixture {
	return f.commit(60*day, "WRITE", "", f.adds(kinds...)...)
}

// every makes commits at an interval, the last of them that long ago.
func (f *fixture) every(interval time.Duration, commits int, last time.Duration, operation string, each ...files) *fixture {
	for i := range commits {
		f.commit(last+time.Duration(commits-1-i)*interval, operation, "", f.adds(each...)...)
	}
	return f
}

func (f *fixture) gather() *facts.Table {
	f.t.Helper()
	known, err := facts.Gather(f.t.Context(), target.Table{Table: f.Table.Table}, f.options)
	deltatest.Must(f.t, err)
	return known
}

// findings gives those of one check, or all for nil.
func (f *fixture) findings(check *Check) (chosen []finding.Finding) {
	f.t.Helper()
	for _, found := range Diagnose(f.gather()) {
		if found.Message == "" || found.Remedy == "" || len(found.Evidence) == 0 || strings.Contains(found.Message, "%!") {
			f.t.Errorf("incomplete: %+v", found)
		}
		if found.Repair != nil && (target.Table{Table: f.Table.Table}).Owner() != "" {
			f.t.Errorf("a repair for a table that has an owner: %+v", found)
		}
		deltatest.JSON(found)
		if check == nil || found.Check == check.Name {
			chosen = append(chosen, found)
		}
	}
	return chosen
}

// expect wants the check's findings to have these severities, such as "warning info" or "" for none. Each phrase must
// be in a message or a remedy, in which TABLE stands for the table's path.
func (f *fixture) expect(check *Check, severities string, phrases ...string) (first finding.Finding) {
	f.t.Helper()
	var got []string
	var text string
	for i, found := range f.findings(check) {
		if i == 0 {
			first = found
		}
		got, text = append(got, found.Severity.String()), text+found.Message+"\n"+found.Remedy+"\n"
	}
	text = strings.ReplaceAll(text, f.Location(), "TABLE")
	if strings.Join(got, " ") != severities {
		f.t.Errorf("got %q, want %q\n%s", got, severities, text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			f.t.Errorf("no %q in\n%s", phrase, text)
		}
	}
	return first
}
