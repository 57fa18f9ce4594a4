package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/laketune/laketune/internal/delta/deltatest"
)

const fixture = "testdata/version1.yaml"

var someNames = Names{
	Checks:      []string{"small-files", "over-partitioned"},
	Actions:     []string{"purge", "optimize", "properties", "vacuum", "checkpoint", "clean-log"},
	NeedConsent: []string{"properties", "vacuum", "clean-log"},
	Engines:     []string{"auto", "local", "spark", "fabric"},
}

func read(text string) (File, error) { return Read(strings.NewReader(text), "p.yaml", someNames) }

func mustRead(t *testing.T, text string) File {
	t.Helper()
	file, err := read(text)
	deltatest.Must(t, err)
	return file
}

func fixtureText(t *testing.T) string {
	text, err := os.ReadFile(fixture)
	deltatest.Must(t, err)
	return string(text)
}

func named(names ...string) func(string) bool {
	return func(pattern string) bool { return slices.Contains(names, pattern) }
}

func TestVersion1IsRead(t *testing.T) {
	file, err := Load(fixture, someNames)
	deltatest.Must(t, err)
	lakehouse, _ := filepath.Abs("testdata/lakehouse")
	deltatest.Equal(t, "targets", file.Targets, []string{lakehouse, "abfss://Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse"})
	deltatest.Equal(t, "exclude", file.Exclude, []Pattern{{"staging", 6}, {"tmp_*", 6}})
	deltatest.Equal(t, "others", []any{file.Deep, file.Budget, file.Webhook, file.Zone.String(), file.Schedule.Text},
		[]any{true, Budget{50 * GiB, 30 * time.Minute}, Webhook{URLVariable: "LAKETUNE_WEBHOOK_URL"}, "Europe/Oslo", "30 2 * * *"})
	deltatest.Equal(t, "windows", file.Windows, []Window{
		{[7]bool{false, true, true, true, true, true, false}, 22 * time.Hour, 5 * time.Hour},
		{[7]bool{0: true, 6: true}, 0, day},
	})
	deltatest.Equal(t, "defaults", file.RuleFor(named("staging")), Rule{
		Choices: Choices{Layer: Silver, SKU: "F64", Retention: 14 * day},
		Allow:   []string{"vacuum", "clean-log"}, Silence: []string{"over-partitioned"}, Excluded: true,
	})
	deltatest.Equal(t, "both rules", file.RuleFor(named("gold", "ledger")), Rule{
		Choices: Choices{
			TargetSize: 400 * MiB, SizeFromFile: true, RowGroupRows: 8 * million, Consumer: DirectLake, Layer: Gold, SKU: "F64",
			ZOrder: "customer,`order day`", FilterColumns: "address.city", Retention: 90 * day,
		},
		Allow: []string{}, Deny: []string{"purge", "properties"}, Engine: "fabric",
		Silence: []string{"over-partitioned", "small-files"},
	})
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	clean := fixtureText(t)
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		return text
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"),
		"UTF-16 LE": utf16(unicode.LittleEndian), "UTF-16 BE": utf16(unicode.BigEndian),
		"trailing blanks": replace("\n", " \t\n") + "\t\n\t# the end", "document marks": "--- " + clean + "---\n",
		"keys":   replace("target_size", "Target-Size", "row_group_rows", "rowGroupRows", "time_zone", "timezone", "zorder", "Z_Order"),
		"values": replace("directlake", "Direct Lake", "F64", "f64", "true", "Yes", "clean-log", "CLEAN_LOG", "Europe/Oslo", "europe/oslo"),
		"units":  replace("400MB", "400 MiB", "8M", "8,000,000", "14d", "2 weeks", "30min", "0.5h"),
		"times":  replace(`"22:00"`, "10 PM", `"05:00"`, "5:00", "mon-fri", "Monday – Friday", "[sat, sun]", "weekends"),
		"commas": replace(`[staging, "tmp_*"]`, "staging, tmp_*", "[vacuum, clean-log]", "vacuum,clean-log"),
		"merge":  replace("    retention: 90d\n", "    <<: {retention: 90d, deny: [vacuum]}\n"),
	} {
		file, err := read(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		deltatest.Equal(t, name, file, mustRead(t, clean))
	}
}

func TestAMistakeNamesItsLineAndItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\ntargts: [a]":                         `:2: unknown key "targts": did you mean targets?`,
		"rules:\n- tables: a\n  retain: 9d":               `:3: unknown key "retain": did you mean retention?`,
		"rules:\n- match: a":                              `:2: unknown key "match": did you mean tables?`,
		"rules:\n- layer: gold":                           `:2: rules: tables is missing`,
		"layer: gold":                                     `:1: unknown key "layer": it belongs under defaults, or in a rule`,
		"defaults:\n  exclude: [a]":                       `:2: unknown key "exclude": it belongs at the top`,
		"defaults:\n  colour: red":                        `:2: unknown key "colour": expected one of consumer, layer,`,
		"defaults:\n  layer: glod":                        `:2: layer: unknown value "glod": did you mean gold?`,
		"defaults:\n  layer:gold":                         `:2: defaults: expected keys, each with a colon and a space`,
		"defaults:\n  silence:\n  - small-file":           `:3: silence: unknown value "small-file": did you mean small-files?`,
		"defaults:\n  allow: [optimize]":                  `:2: allow: optimize needs no consent`,
		"defaults:\n  retention: 167h":                    `:2: retention: less than 7d`,
		"defaults:\n  retention: 0":                       `:2: retention: less than 7d`,
		"defaults:\n  retention: 30":                      `:2: retention: expected a time with its unit`,
		"defaults:\n  target_size: 256":                   `:2: target_size: must be at least 1KB`,
		"defaults:\n  target_size: 1,5GB":                 `:2: target_size: the comma is ambiguous`,
		"defaults:\n  zorder: [a, b, c, d, e]":            `:2: zorder: it takes at most 4 columns`,
		"defaults:\n  zorder: [a, A]":                     `:2: zorder: "A" is there twice`,
		"exclude: [a]\n\nExclude: [b]":                    `:3: exclude: it is already on line 1`,
		"exclude:\n- a\n-":                                `:3: exclude: a value is empty`,
		"exclude:\n- a\n  - b":                            `:2: exclude: "a - b" looks like two items`,
		"exclude: ['a[']":                                 `:1: exclude: "a[" has a bracket`,
		"exclude: [“a”]":                                  `:1: exclude: it is in curly quotes`,
		"exclude: !a":                                     `:1: exclude: YAML takes "!a" for a tag`,
		"version: 1\nexclude:\n  - *_raw":                 `:3: a value that starts with * needs quotes`,
		"version: 1\nschedule: */5 * * * *":               `:2: a value that starts with * needs quotes`,
		"version: 1\nschedule: @daily":                    `:2: a value that starts with @`,
		"version: 1\ndefaults:\n\tlayer: gold":            `:3: this line is indented with a tab`,
		"defaults:\n\u00a0\u00a0layer: gold":              `:2: this line is indented with a no-break space`,
		"version: 1\ntargets: [\"C:\\data\"]":             `:2: a backslash is an escape`,
		"targets: [\"C:\\temp\"]":                         `:1: targets: it holds a tab or a line break`,
		"version: 1\nsku:F64\ndeep: true":                 `:2: write a key, a colon, a plain space`,
		"```yaml\nsku: F2\n```":                           `:1: this is Markdown's fence`,
		"defaults: {layer: ｓｉｌｖｅｒ}":                       `:1: layer: unknown value "ｓｉｌｖｅｒ": expected one of`,
		"sku: F2\nrules:\n  - tables: a\n   layer: gold":  `:4: not valid YAML`,
		"sku: F2\nexclude: [a, b\ndeep: true\nversion: 1": `:2: not valid YAML`,
		"version: 1\nexclude: [caf\xe9]":                  `:2: this is not UTF-8`,
		"sku: F2\n---\nsku: F4":                           `:2: a second document`,
		"# nothing":                                       `: the file holds no settings`,
		"later: key\nversion: 2":                          `:2: version: this laketune reads policy files up to version 1`,
		"version: one":                                    `:1: version: expected 1`,
		"budget: 50GB":                                    `:1: budget: expected keys, each with a colon and a space after it: size, time`,
		"budget: {time: 0}":                               `:1: time: must be more than zero`,
		"time_zone: W. Europe Standard Time":              `:1: time_zone: unknown time zone "W. Europe Standard Time": expected an IANA name`,
		"time_zone: local":                                `:1: time_zone: unknown time zone`,
		"schedule: 0 0 2 * * *":                           `:1: schedule: expected five cron fields`,
		"schedule: 0 25 * * *":                            `:1: schedule: end of range (25)`,
		"schedule: 0 2 30 2 *":                            `:1: schedule: there is no such date`,
		"schedule: every 0s":                              `:1: schedule: the interval must be at least 1s`,
		"windows:\n- from: 25:00":                         `:2: from: expected a time of day`,
		"windows:\n- {from: 1:00, to: 1am}":               `:2: windows: from and to are the same`,
		"windows:\n- days: []":                            `:2: windows: days is empty`,
		"windows:\n- days: mon-fry":                       `:2: days: unknown day "fry"`,
		"webhook: {url:https://a/secret}":                 `:1: unknown key "url:https://...": put a space after the colon`,
		"webhook: {url: hooks.example/secret}":            `:1: url: expected a URL that starts with https:// or http://`,
		"webhook: {url: 'https://a', url_env: B}":         `:1: webhook: give url or url_env, not both`,
	} {
		if _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), "p.yaml"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q:\n got %v\nwant p.yaml%s", text, err, want)
		}
	}
}

func TestAllMistakesAreToldAtOnce(t *testing.T) {
	_, err := read("skew: F2\ndefaults: {layer: tin}\n" + strings.Repeat("other: 1\n", 30))
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != maxMistakes+1 || !strings.HasPrefix(lines[1], "p.yaml:2: layer") || lines[maxMistakes] != "and 12 more" {
		t.Error(err)
	}
}

func TestBombsAreRefused(t *testing.T) {
	laughs, merges := "rules:\n- tables: &a0 [x, x]\n", "rules:\n- &a0 {tables: x}\n"
	for i := range 9 {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", i), 30)
		laughs += fmt.Sprintf("- tables: &a%d [%s]\n", i+1, aliases)
		merges += fmt.Sprintf("- &a%d {<<: [%s]}\n", i+1, aliases)
	}
	for name, test := range map[string]struct{ text, want string }{
		"oversize": {strings.Repeat("#", int(MaxFileSize)+1), "at most 1 MiB"},
		"laughs":   {laughs, "expected one value"},
		"merges":   {merges, "aliases unfold"},
		"square":   {"rules:\n- &a {tables: [" + strings.Repeat("x,", 5000) + "]}\n" + strings.Repeat("- *a\n", 5000), "aliases unfold"},
		"long":     {"exclude: [&a " + strings.Repeat("x", 50_000) + strings.Repeat(", *a", 5000) + "]", "aliases unfold"},
		"circle":   {"defaults: &a {<<: *a}", "at most 10 levels"},
		"nesting":  {"exclude: " + strings.Repeat("[", 20_000), "depth"},
	} {
		if _, err := read(test.text); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: %.200v", name, err)
		}
	}
}

func TestTheWebhookCanComeFromTheEnvironment(t *testing.T) {
	hook := Webhook{URLVariable: "TEST_HOOK"}
	t.Setenv("TEST_HOOK", "secret")
	if _, err := hook.Address(); err == nil || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
	t.Setenv("TEST_HOOK", "https://hooks.example/a")
	address, err := hook.Address()
	deltatest.Equal(t, "address", []any{address, err}, []any{"https://hooks.example/a", nil})
}

func TestEachSettingThatTheStarterSuggestsIsValid(t *testing.T) {
	var text strings.Builder
	deltatest.Must(t, Survey{Targets: []string{`C:\lake "#1"`}, Tables: []SurveyedTable{
		{Name: "gold/orders", DirectLake: true, ZOrder: []string{"`a b`", "c"}}, {Name: "Bronze_clicks"}, {Name: "bronze2"},
		{Name: "marigold"}, {Name: "a,[b\nsku: F2_bak"},
	}}.Write(&text))
	written := mustRead(t, text.String())
	deltatest.Equal(t, "as written", []any{written.Targets, written.RuleFor(named("gold"))}, []any{[]string{`C:\lake "#1"`}, Rule{}})

	settings := regexp.MustCompile(`(?m)^( *)# ( *(- )?[a-z_]+:( |$))`)
	file := mustRead(t, settings.ReplaceAllString(text.String(), "$1$2"))
	var rules []string
	for _, rule := range file.Rules {
		for _, pattern := range rule.Tables {
			rules = append(rules, fmt.Sprintf("%s %s%s%s", pattern.Text, rule.Layer, rule.Consumer, rule.ZOrder))
		}
	}
	deltatest.Equal(t, "rules", rules, []string{"Bronze_* bronze", "bronze2 bronze", "gold gold", "gold/orders `a b`,c", "gold/orders directlake"})
	deltatest.Equal(t, "exclude", file.Exclude[0].Text, `a?\[b?sku: F2_bak`)
}
