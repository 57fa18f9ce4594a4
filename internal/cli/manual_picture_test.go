package cli

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var picture = flag.Bool("picture", false, "remake docs/report.png")

func TestManualPicture(t *testing.T) {
	path, err := filepath.Abs(filepath.Join(checkout, "docs", "report.png"))
	must(t, err)
	if *picture {
		lakehouse, report := demoLakehouse(t), filepath.Join(t.TempDir(), "report.html")
		html, err := exec.CommandContext(t.Context(), "laketune", "check", lakehouse, "--format", "html").Output()
		must(t, err)
		must(t, os.WriteFile(report, bytes.ReplaceAll(html, []byte(filepath.Dir(lakehouse)), []byte(".")), 0o666))
		must(t, exec.CommandContext(t.Context(), cmp.Or(os.Getenv("LAKETUNE_BROWSER"), "chromium-headless-shell"),
			"--no-sandbox", "--hide-scrollbars", "--window-size=1100,1026", "--screenshot="+path, "file://"+report).Run())
	}
	info, err := os.Stat(path)
	if must(t, err); info.Size() > 200_000 {
		t.Errorf("the picture has %d bytes, and goes into every archive", info.Size())
	}
}
