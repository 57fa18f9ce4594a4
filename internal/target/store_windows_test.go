package target

import (
	"os"
	"testing"

	"github.com/laketune/laketune/internal/refusal"
)

// No test here opens a file on a share.

func TestWindowsSpellingsOfATable(t *testing.T) {
	for want, locations := range map[string][]string{
		`C:\My lake\t`: {
			`C:\My lake\t`, `c:/My lake/t/`, `C://My lake\.\t\`, `C:\My lake\t\_delta_log`, "file:///C:/My%20lake/t",
			"file:/c:/My%20lake/t", "file://C:/My%20lake/t", "file://localhost/C:/My%20lake/t", `file:///C:\My lake\t`,
		},
		`C:\`:           {`C:\`, `C:\_delta_log`, "file:///C:/"},
		`\\nas\lake\t`:  {`\\nas\lake\t`, "//nas/lake/t", `\\nas\lake\x\..\t\`, "file://nas/lake/t", "file:////nas/lake/t"},
		`\\nas\lake\`:   {`\\nas\lake`, `\\nas\lake\_delta_log`},
		`\\?\C:\lake\t`: {`\\?\C:\lake\t`},
	} {
		for _, location := range locations {
			table, err := Options{}.One(location)
			if err != nil || table.Location != want {
				t.Errorf("%s is at %s (%v), want %s", location, table.Location, err, want)
				continue
			}
			if want[len(want)-1] != os.PathSeparator {
				if log := table.Store.Location(table.LogName("0.json")); log != want+`\_delta_log\0.json` {
					t.Errorf("the first commit of %s is %s", location, log)
				}
			}
		}
	}
}

func TestWindowsPathsInALog(t *testing.T) {
	for location, names := range map[string]map[string]string{
		`C:\lake\t`: {
			`p=1\a`: "C:/lake/t/p=1/a", "p=1%5Ca": "C:/lake/t/p=1/a", `..\..\a`: "C:/a",
			"file:/c:/lake/t/a": "C:/lake/t/a", "file:/D:/a": "D:/a", "file:/C:/lake/t/..%5Ca": "C:/lake/a",
			"file://nas/lake/a": "", "file:////nas/lake/a": "", "//nas/lake/a": "", "file:/%5Cnas%5Clake/a": "",
			"file:///%5C%5Cnas%5Clake/a": "", "file:/%3F%3F/UNC/nas/lake/a": "",
		},
		`\\nas\lake\t`: {"a": `\\nas\lake/t/a`, "file://nas/lake/t/a": `\\nas\lake/t/a`, "file://other/lake/t/a": ""},
	} {
		table, err := Options{}.One(location)
		if err != nil {
			t.Fatal(err)
		}
		for logPath, want := range names {
			if name, err := table.FileName(logPath); name != want || refusal.Is(err) != (want == "") {
				t.Errorf("%s in %s is %q (%v), want %q", logPath, location, name, err, want)
			}
		}
	}
}
