package shell

import "testing"

func TestCommandsForPowerShell(t *testing.T) {
	got := powerShell.command([]string{"fix", `C:\lake\sales`, `\\nas\My lake`, "Ann's", "Ann’s", "$x", "@x", "a,b", ""})
	if want := `laketune fix C:\lake\sales '\\nas\My lake' 'Ann''s' 'Ann’’s' '$x' '@x' 'a,b' ''`; got != want {
		t.Errorf("got %s", got)
	}
}
