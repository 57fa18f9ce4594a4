package sql

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

func parseOne(t *testing.T, text string) Statement {
	t.Helper()
	statements, err := ParseScript(text)
	if err != nil || len(statements) != 1 {
		t.Fatalf("%s: got %v, %v", text, statements, err)
	}
	return statements[0]
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]any{
		"optimize t": Optimize{},
		"OPTIMIZE t FULL ZORDER BY (a, s.`b c`) VORDER dry run": Optimize{
			Full: true, ZOrderBy: [][]string{{"a"}, {"s", "b c"}}, VOrder: true, DryRun: true,
		},
		"OPTIMIZE t ZORDER BY a, b":                              Optimize{ZOrderBy: [][]string{{"a"}, {"b"}}},
		"Reorg Table t Apply (Purge)":                            Optimize{Purge: true},
		"VACUUM t":                                               Vacuum{},
		"VACUUM t FULL RETAIN 0 HOURS":                           Vacuum{Retain: new(time.Duration(0))},
		"VACUUM t RETAIN 1.5 hours DRY RUN LITE":                 Vacuum{Retain: new(90 * time.Minute), Lite: true, DryRun: true},
		"DESC DETAIL t":                                          Detail{},
		"DESCRIBE HISTORY t LIMIT 3":                             History{3},
		"ALTER TABLE t CLUSTER BY (a)":                           ClusterBy{[][]string{{"a"}}},
		"ALTER TABLE t cluster by none":                          ClusterBy{},
		"ALTER TABLE t DROP COLUMN a":                            Unsupported{"ALTER TABLE DROP"},
		"VACUUM t USING INVENTORY i":                             Unsupported{"USING INVENTORY"},
		"REORG TABLE t APPLY (UPGRADE UNIFORM(v=2))":             Unsupported{"UPGRADE UNIFORM"},
		"ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('a', b.c)": Alter{Unset: []string{"a", "b.c"}, IfExists: true},
		`ALTER TABLE t SET TBLPROPERTIES (delta.a = TRUE, 'b' = 'x;y', "c" -1)`: Alter{
			Set: map[string]string{"delta.a": "true", "b": "x;y", "c": "-1"},
		},
	} {
		if got := parseOne(t, text).Command; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", text, got, want)
		}
	}
}

func TestTableNames(t *testing.T) {
	for text, want := range map[string]Table{
		"sales":                   {Name: []string{"sales"}},
		"dbo.2024_sales":          {Name: []string{"dbo", "2024_sales"}},
		"`my lake` . dbo.`a``.b`": {Name: []string{"my lake", "dbo", "a`.b"}},
		"delta.sales":             {Name: []string{"delta", "sales"}},
		"DELTA.`/a b/c;--d`":      {Path: "/a b/c;--d"},
		`delta.` + "`C:\\new`":    {Path: `C:\new`},
		"'/lake/t'":               {Path: "/lake/t"},
	} {
		if got := parseOne(t, "OPTIMIZE "+text).Table; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", text, got, want)
		}
	}
}

func TestScriptsKeepTheTextOfEachPart(t *testing.T) {
	statements, err := ParseScript("\ufeff%%sql\r\n-- nightly; all\r\nOPTIMIZE t WHERE p = ';' /* why */ DRY RUN;;\r\n" +
		"/* off /* nested */ VACUUM t; */ REORG TABLE t WHERE flag APPLY (PURGE) -- done")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, statement := range statements {
		got = append(got, statement.Text, statement.Command.(Optimize).Where.String())
	}
	want := []string{"OPTIMIZE t WHERE p = ';' /* why */ DRY RUN", "p = ';'", "REORG TABLE t WHERE flag APPLY (PURGE)", "flag"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBadScriptsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"-- nothing\n;":                 "there is no statement",
		"SELECT 1":                      "expected OPTIMIZE, REORG",
		"OPTIMIZE":                      "expected a table",
		"OPTIMIZE ''":                   "the path is empty",
		"OPTIMIZE my-table":             "needs backquotes",
		"OPTIMIZE t\n\nVACUUM t":        `line 3: unexpected "VACUUM": is a semicolon missing`,
		"OPTIMIZE t;\nVACUUM 't":        "line 2: a ' is never closed",
		"OPTIMIZE t /* DRY RUN":         "comment is never closed",
		"OPTIMIZE t WHERE a WHERE b":    "repeats",
		"VACUUM t LITE FULL":            "contradicts",
		"VACUUM t DRY":                  "expected RUN",
		"VACUUM t RETAIN 7 DAYS":        "expected HOURS",
		"VACUUM t RETAIN 7d HOURS":      "plain number",
		"VACUUM t RETAIN -1 HOURS":      "expected a number of hours",
		"VACUUM t RETAIN 9999999 HOURS": "plain number",
		"DESCRIBE t":                    "expected DETAIL or HISTORY",
		"DESCRIBE HISTORY t LIMIT 0":    "above zero",
		"REORG TABLE t":                 "expected APPLY",
		"OPTIMIZE \xff":                 "not UTF-8",
		"ALTER TABLE t SET TBLPROPERTIES (a = 1, 'a' = 2)": "set twice",
		strings.Repeat(" ", MaxScriptBytes+1):              "longer than",
	} {
		_, err := ParseScript(text)
		if fault, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fault.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("OPTIMIZE delta.`t` WHERE a = 1 ZORDER BY (b);\nVACUUM t RETAIN 1 HOURS; ALTER TABLE t SET TBLPROPERTIES (a = -1)")
	f.Fuzz(func(t *testing.T, text string) {
		statements, err := ParseScript(text)
		if err != nil && !errors.As(err, new(*Error)) {
			t.Errorf("not reported as the user's fault: %v", err)
		}
		for _, statement := range statements {
			parseOne(t, statement.Text)
		}
	})
}
