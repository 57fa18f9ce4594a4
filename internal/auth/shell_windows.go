package auth

import (
	"context"
	"os/exec"
	"syscall"
)

// shell returns a command that runs line in cmd.exe. It sets the raw command line, because cmd.exe does not undo Go's
// quoting of arguments.
func shell(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "cmd.exe")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return command
}
