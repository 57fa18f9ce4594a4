package auth

import (
	"context"
	"os/exec"
	"syscall"
)

// shell passes the line whole, because cmd.exe does not undo the quoting that Go gives arguments.
func shell(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, "cmd.exe")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return command
}
