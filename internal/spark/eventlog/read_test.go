package eventlog_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/spark/sparktest"
)

type (
	tasks  = sparktest.Tasks
	fields = sparktest.Fields
)

var (
	whole = sparktest.New(2).Stage(tasks{Count: 30, Millis: 7, Rows: 5}).Stage(tasks{Count: 30, Millis: 9}).End()
	lines = strings.SplitAfter(whole, "\n")
)

func eachLine(change func(line string) string) (text string) {
	for line := range strings.Lines(whole) {
		text += change(strings.TrimSpace(line)) + "\n"
	}
	return text
}

func zipped(t testing.TB, method uint16, entries ...string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := 0; i < len(entries); i += 2 {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: entries[i], Method: method})
		deltatest.Must(t, err)
		fmt.Fprint(entry, entries[i+1])
	}
	deltatest.Must(t, w.Close())
	return archive.String()
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func summary(app *eventlog.Application) string {
	return fmt.Sprint(app.ID, " ", app.Totals.Tasks, " ", app.Totals.TaskTime, " ", strings.Join(app.Partial, "; "))
}

func TestALogAsUsersHaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"plain":      whole,
		"Windows":    "\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n\r\n"),
		"no newline": strings.TrimSpace(whole),
		"gzip":       gzipped(whole),
		"zip":        zipped(t, zip.Store, "README.txt", "hello", "__MACOSX/._app", whole, "app", gzipped(whole)),
		"rolling zip": zipped(t, zip.Deflate, "v2/", "", "v2/appstatus_app", "",
			"v2/events_2_app", strings.Join(lines[9:], ""), "v2/events_1_app", strings.Join(lines[:9], "")),
		"spaces": strings.ReplaceAll(whole, `":`, `": `),
		"sorted keys": eachLine(func(line string) string {
			var event map[string]json.RawMessage
			deltatest.Must(t, json.Unmarshal([]byte(line), &event))
			event["A"] = json.RawMessage("1")
			return deltatest.JSON(event)
		}),
		"emitter": eachLine(func(line string) string {
			return `{"category":"Log","fabricLivyId":"x","properties":{}}` + "\n" + `{"category":"EventLog","applicationId":"a","properties":` + line + "}"
		}),
		"long and unknown": lines[0] + `{"Event":"Vendor","text":"` + strings.Repeat("x", 1<<20) + "\"}\n" + strings.Join(lines[1:], ""),
	} {
		deltatest.Equal(t, name, summary(sparktest.Parse(t, text)), "app-1 60 480 ")
	}
}

func TestOneFileMayHoldSeveralApplications(t *testing.T) {
	mixed := eachLine(func(line string) string {
		return fmt.Sprintf(`{"category":"EventLog","applicationId":"a","properties":%s}
{"category":"EventLog","applicationId":"b","properties":%[1]s}`, line)
	})
	for _, text := range []string{mixed, zipped(t, zip.Deflate, "app_1", whole, "app_2", whole)} {
		applications := sparktest.Read(t, sparktest.Save(t, "logs", text))
		deltatest.Equal(t, "applications", len(applications), 2)
		deltatest.Equal(t, "the second", summary(applications[1]), "app-1 60 480 ")
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	archive := zipped(t, zip.Deflate, "app", whole)
	for want, text := range map[string]string{
		"app-1 6 42 1 line could not be read; the application has no end":                strings.Join(lines[:10], "") + lines[10][:100],
		"app-1 59 473 1 line could not be read; the log lacks 1 task of finished stages": strings.Replace(whole, `"Finish Time":`, "\x00", 1),
		"app-1 59 473 the log lacks 1 task":                                              strings.Replace(whole, lines[4], "", 1),
		"app-1 60 480 the zip is cut short":                                              archive[:len(archive)-30],
		"app-1 60 480 events is cut short":                                               strings.TrimSuffix(gzipped(whole), "\x00"),
	} {
		if got := summary(sparktest.Parse(t, text)); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if cut := sparktest.Parse(t, archive[:len(archive)*3/4]); cut.Totals.Tasks == 0 || cut.Ended {
		t.Errorf("of a cut zip: %s", summary(cut))
	}
}

func TestRollingParts(t *testing.T) {
	folder := t.TempDir()
	part := func(name string) string { return filepath.Join(folder, "events_"+name) }
	for i, line := range lines {
		deltatest.Must(t, os.WriteFile(part(fmt.Sprint(i+1, "_app_1_2")), []byte(line), 0o644))
	}
	deltatest.Equal(t, "whole", summary(sparktest.Read(t, folder)[0]), "app-1 60 480 ")
	deltatest.Must(t, os.Remove(part("10_app_1_2")))
	deltatest.Equal(t, "with a gap", sparktest.Read(t, folder)[0].Partial[0], "part 10 of the log is missing")
	deltatest.Must(t, os.WriteFile(part("36_app_1_2.compact"), []byte(strings.Join(lines[:3], "")), 0o644))
	deltatest.Equal(t, "compacted", summary(sparktest.Read(t, folder)[0]), "app-1 30 270 the log was compacted, which discards finished jobs")
}

func TestAccumulablesAreSteppedOver(t *testing.T) {
	app := sparktest.Parse(t, `{"Event":"SparkListenerTaskEnd","Task End Reason":{"Reason":"Success"},"Task Info":{"Launch Time":1,"Finish Time":4,`+
		`"Accumulables":[{"Name":"]},\"Task ","Update":[{"a":[]}]}]},"Task Metrics":{"JVM GC Time":2}}`+"\n"+
		`{"Event":"SparkListenerTaskEnd","Task End Reason":{"Reason":"Success"},"Task Info":{"Launch Time":1,"Accumulables":[{}],"Finish Time":8,`+
		`"More":[]},"Task Metrics":{"JVM GC Time":3}}`)
	deltatest.Equal(t, "times", []eventlog.Millis{app.Totals.TaskTime, app.Totals.GCTime}, []eventlog.Millis{10, 5})
}

func TestAHugeStageIsSampled(t *testing.T) {
	var text strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&text, `{"Event":"SparkListenerTaskEnd","Task Info":{"Launch Time":1,"Finish Time":%d}}`+"\n", i+2)
	}
	if got := sparktest.Parse(t, text.String()).Stages[0].Durations; got.Min != 1 || got.Max != 80_000 || got.Median < 39_000 || got.Median > 41_000 {
		t.Errorf("got %+v", got)
	}
}

func TestScansInDeepPlansAndInPlanText(t *testing.T) {
	plan := sparktest.Scan("file:/a, b]", 3, 9, "[Not(EqualTo(a,1)), EqualTo(b,x In(c, y), Or(LessThan(d,1),GreaterThan(d,5))]")
	for range 1000 {
		plan = sparktest.Node{Detail: "Project", Children: []sparktest.Node{plan}}
	}
	app := sparktest.Parse(t, sparktest.New(1).Query(plan, tasks{Count: 1}).
		Event(sparktest.SQL+"SQLExecutionStart", fields{
			"executionId": 1, "time": 1,
			"physicalPlanDescription": "== Physical Plan ==\n\n(1) ScanTransformer parquet\nOutput [2]: [k#7L, day#8]\n" +
				"Location: PreparedDeltaFileIndex [abfss://w@h/t]\nPushedFilters: [EqualTo(k,1)]\n\n" +
				"(2) FilterExecTransformer\nInput [2]: [k#7L, day#8]\nArguments: ((k#7L = 1) AND (year(day#8) = 2))\n",
			"sparkPlanInfo": fields{
				"nodeName": "ScanTransformer parquet", "simpleString": "NativeFileScan parquet [k#7L,day#8] Batched",
				"metrics": []fields{{"name": "number of files read", "accumulatorId": 0}},
			},
		}).Event(sparktest.SQL+"DriverAccumUpdates", fields{"executionId": 1, "accumUpdates": [][]int{{0, 4}}}).End())
	deltatest.Equal(t, "path", app.Queries[0].Scans[0].Path, "file:/a, b]")
	deltatest.Equal(t, "deep", scansOf(app, 0), []string{"3 [{b 0} {d 1}]"})
	deltatest.Equal(t, "text", scansOf(app, 1), []string{"4 [{k 0} {`day` 4}]"})
}

func TestPathKeys(t *testing.T) {
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{"file:/data/t", "/data/t/", true},
		{"file:///C:/data/t", `C:\data\t`, true},
		{"s3a://b/t", "s3://b/t", true},
		{"abfss://c@one.dfs.core.windows.net/t", "wasbs://c@one.blob.core.windows.net/t", true},
		{"abfss://c@one.dfs.core.windows.net/t", "abfss://c@two.dfs.core.windows.net/t", false},
		{"abfss://W@onelake.dfs.fabric.microsoft.com/L.Lakehouse/Tables/t", "abfss://w@westus-onelake.dfs.fabric.microsoft.com/l.lakehouse/Tables/t", true},
		{"s3://data/t", "/data/t", false},
	} {
		deltatest.Equal(t, c.one+" and "+c.other, eventlog.PathKey(c.one) == eventlog.PathKey(c.other), c.same)
	}
}
