package cli

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/laketune/laketune/internal/demo"
	"github.com/laketune/laketune/internal/fabric/fabrictest"
	"github.com/laketune/laketune/internal/spark/sparktest"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/testenv"
)

// elsewhere lists the manual's lines that TestManualExamplesRun cannot run. Each has the file and the text by which it
// is run, or else the reason why nothing runs it.
var elsewhere = map[string]struct{ file, text, reason string }{
	`go run ./cmd/laketune demo`:                       {file: "internal/cli/testdata/demo.txtar", text: "laketune demo"},
	`go install ./cmd/laketune`:                        {file: "Makefile", text: "go build -o bin/ ./cmd/laketune"},
	`make test`:                                        {file: ".ci/run", text: "make test"},
	`make interop PYTEST="-k legacy_calendar"`:         {reason: "it narrows make interop, which CI runs whole"},
	`make interop PYTEST="--no-spark"`:                 {reason: "it narrows make interop, which CI runs whole"},
	`make interop PYTEST="test/interop/test_races.py"`: {reason: "it narrows make interop, which CI runs whole"},
	`make bench`:                                       {reason: "it takes longer than CI may"},
	`make bench BENCH="optimize-W1 'check-*' --peer delta-rs --medium tmpfs --repeats 3"`: {reason: "it narrows make bench"},
	`go test ./internal/cli -run TestManualPicture -picture`:                              {reason: "it is a test, and changes the checkout"},
	`python release/build.py linux-amd64`:                                                 {file: "test/interop/harness/install.py", text: `"build.py", target`},
	`sha256sum --check --ignore-missing SHA256SUMS`:                                       {file: "test/interop/test_install.py", text: "def test_checksums"},
	`tar -xzf laketune-0.1.0-linux-amd64.tar.gz`:                                          {file: "test/interop/test_install.py", text: "def test_archive"},
	`laketune-0.1.0-linux-amd64/laketune demo`:                                            {file: "test/interop/test_install.py", text: "def test_archive"},
	`az login`: {reason: "it signs in to Microsoft"},
	`export LAKETUNE_SERVE_TOKEN=$(openssl rand -hex 24)`: {reason: "it needs openssl, so the test sets a token itself"},
	`curl -X POST -H "Authorization: Bearer $LAKETUNE_SERVE_TOKEN" http://localhost:8610/api/v1/runs`: {
		file: "internal/server/site/site_test.go", text: "func TestAllButTheProbeNeedsTheToken",
	},
	`laketune optimize s3a://lake/events --engine spark --spark-url sc://spark.internal:15002 --s3-writers-are-safe`: {
		file: "test/interop/test_spark_engine.py", text: "def test_optimize_passes_on_a_condition_and_a_z_order",
	},
}

var (
	assignment = regexp.MustCompile(`^[A-Z_]+=[^\s$]+$`)
	address    = regexp.MustCompile(`\w+://\S*`)
	// imitated are the addresses that LAKETUNE_ONELAKE_ENDPOINT and LAKETUNE_FABRIC_ENDPOINT lead to loopback.
	imitated = regexp.MustCompile(`^(fabric://|(abfss://Contoso@|https://)(onelake\.dfs|app)\.fabric\.microsoft\.com/)`)
	comment  = regexp.MustCompile(`\s+# .*`)
)

// examples gives the lines of each page's sh blocks, and those of all commands' help as one more page.
func examples(t *testing.T) map[string][]string {
	texts := map[string]string{}
	for _, p := range readManual(t) {
		texts[p.name] = strings.Join(p.blocks["sh"], "")
		for language, blocks := range p.blocks {
			if language != "sh" && regexp.MustCompile(`(?m)^(\$ )?(laketune|make|go) `).MatchString(strings.Join(blocks, "")) {
				t.Errorf("%s has a command in a block that is not marked sh", p.name)
			}
		}
	}
	for _, command := range commandsUnder(new(app).root()) {
		name := "help"
		if command.Name() == "init" { // Its policy would govern the examples after it.
			name = "help of init"
		}
		texts[name] += command.Example + "\n"
	}
	lines := map[string][]string{}
	for name, text := range texts {
		for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
			if line = strings.TrimSpace(comment.ReplaceAllString(line, "")); line != "" {
				lines[name] = append(lines[name], line)
			}
		}
	}
	return lines
}

func runnable(line string) bool {
	foreign := func(found string) bool { return !imitated.MatchString(found) }
	return (strings.HasPrefix(line, "laketune ") || assignment.MatchString(line)) && !slices.ContainsFunc(address.FindAllString(line, -1), foreign)
}

func TestManualLinesAreRunOrAccountedFor(t *testing.T) {
	shown := map[string]bool{}
	for name, lines := range examples(t) {
		for _, line := range lines {
			shown[line] = true
			if _, listed := elsewhere[line]; listed == runnable(line) {
				t.Errorf("%s: either this can be run here or it must be listed as run elsewhere: %s", name, line)
			}
		}
	}
	for line, by := range elsewhere {
		if !shown[line] {
			t.Errorf("no page has this any more: %s", line)
		}
		if content, _ := os.ReadFile(filepath.Join(checkout, by.file)); by.reason == "" && (by.text == "" || !bytes.Contains(content, []byte(by.text))) {
			t.Errorf("%s no longer has %q, which ran: %s", by.file, by.text, line)
		}
	}
}

// TestManualExamplesRun gives each page a folder and a Fabric of its own, and has sh run its lines there in order.
// Every question is answered with y, and every line must exit with 0.
func TestManualExamplesRun(t *testing.T) {
	if testenv.Shared(t, "openapi"); runtime.GOOS == "windows" {
		t.Skip("needs signals and sh")
	}
	ailing := demoLakehouse(t)
	for name, lines := range examples(t) {
		if lines = slices.DeleteFunc(lines, func(line string) bool { return !runnable(line) }); len(lines) == 0 {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			if strings.Contains(strings.Join(lines, "\n"), "./lakehouse") {
				for _, table := range []string{"orders", "customers"} { // The others have too many files to copy for each page.
					must(t, os.CopyFS(filepath.Join(folder, "lakehouse", table), os.DirFS(filepath.Join(ailing, table))))
				}
			}
			writeExampleFiles(t, folder)
			environment := exampleEnvironment(t, folder)
			for _, line := range lines {
				if assignment.MatchString(line) {
					environment = append(environment, line)
					continue
				}
				runExample(t, folder, environment, strings.ReplaceAll(line, "WORKSPACE_ID", fabrictest.ID(fabrictest.Workspace)))
			}
		})
	}
}

func runExample(t *testing.T, folder string, environment []string, line string) {
	serves := strings.HasPrefix(line, "laketune serve")
	if serves {
		// The last --listen counts. The policy is the one that the service's page shows.
		line += " --listen 127.0.0.1:0"
		pages := readManual(t)
		policy := pages[slices.IndexFunc(pages, func(p page) bool { return p.name == "docs/serve.md" })].blocks["yaml"][0]
		folder = t.TempDir()
		must(t, os.WriteFile(filepath.Join(folder, "laketune.yaml"), []byte(policy), 0o666))
	}
	var stderr bytes.Buffer
	shell := exec.CommandContext(t.Context(), "sh", "-uc", "exec "+line)
	shell.Dir, shell.Env, shell.Stdin, shell.Stderr = folder, environment, strings.NewReader("y\n"), &stderr
	stdout, err := shell.StdoutPipe()
	must(t, errors.Join(err, shell.Start()))
	var printed strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		printed.WriteString(lines.Text() + "\n")
		if serves && strings.HasPrefix(lines.Text(), "Serving ") {
			must(t, shell.Process.Signal(syscall.SIGTERM))
		}
	}
	t.Logf("$ %s\n%s%s", line, &printed, &stderr)
	if err := shell.Wait(); err != nil {
		t.Errorf("%s: %v\n%s", line, err, &stderr)
	}
}

// exampleEnvironment inherits only the PATH, where TestMain put laketune. Any request that is not for loopback goes to
// a proxy, which fails the test.
func exampleEnvironment(t *testing.T, folder string) []string {
	fabric := fabrictest.Serve(t, folder)
	fabric.Set(fabrictest.Setup{WithSchemas: []string{"Sales"}})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("an example tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(proxy.Close)
	t.Cleanup(webhook.Close)
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "TMPDIR=" + t.TempDir(), "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL,
		"LAKETUNE_FABRIC_ENDPOINT=" + fabric.API, "LAKETUNE_ONELAKE_ENDPOINT=" + fabric.OneLake,
		"LAKETUNE_AUTH=command", "LAKETUNE_TOKEN_COMMAND=echo s3cret.${LAKETUNE_TOKEN_SCOPE#https://}",
		"LAKETUNE_SERVE_TOKEN=sixteen-characters", "MAINTENANCE_WEBHOOK=" + webhook.URL,
	}
}

func writeExampleFiles(t *testing.T, folder string) {
	archive, err := txtar.ParseFile("testdata/manual/files.txtar")
	must(t, err)
	variables := strings.NewReplacer("$WORKSPACE_ID", fabrictest.ID(fabrictest.Workspace), "$LAKEHOUSE_ID", fabrictest.ID("Sales.Lakehouse"),
		"$YESTERDAY", time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly))
	log := sparktest.New(4).Query(sparktest.Scan("/lakehouse/orders", 160, 1<<20, "EqualTo(customer_id,7)")).End()
	files := fstest.MapFS{
		"logs/application_1_0001":                                {Data: []byte(log)},
		"eventlogs/application_1_0001_1":                         {Data: []byte(log)},
		"eventLogs-application_1_0001.zip":                       zipOf(t, "application_1_0001", log),
		"dist/laketune-0.1.0-py3-none-manylinux_2_17_x86_64.whl": zipOf(t, "laketune/__init__.py", ""),
	}
	for _, file := range archive.Files {
		files[file.Name] = &fstest.MapFile{Data: []byte(variables.Replace(string(file.Data)))}
	}
	must(t, os.CopyFS(folder, files))
	for path, spec := range map[string]tabletest.Spec{
		"Contoso/Sales.Lakehouse/Tables/dbo/orders":        {Files: 12},
		"Contoso/Sales.Lakehouse/Tables/dbo/returns":       {Files: 12},
		"Contoso/Sales.Lakehouse/Tables/dbo/from_dataflow": {Files: 1},
		"events": {Files: 2, Features: []string{"clustering", "domainMetadata"}},
	} {
		table, err := target.Options{}.One(filepath.Join(folder, path))
		must(t, err)
		must(t, spec.Write(t.Context(), table.Table))
	}
}

func zipOf(t *testing.T, name, content string) *fstest.MapFile {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	must(t, errors.Join(archive.AddFS(fstest.MapFS{name: {Data: []byte(content)}}), archive.Close()))
	return &fstest.MapFile{Data: data.Bytes()}
}

// demoLakehouse gives the folder of the demo's tables as they are before its fix.
func demoLakehouse(t *testing.T) string {
	folder := filepath.Join(t.TempDir(), "lakehouse")
	lakehouse, err := target.Options{}.One(folder)
	must(t, err)
	must(t, demo.Build(t.Context(), lakehouse.Store, lakehouse.Root))
	return folder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
