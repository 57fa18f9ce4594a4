package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/units"
	"github.com/laketune/laketune/internal/web"
)

// The exit statuses.
const (
	statusDone = iota
	statusFailed
	statusUsage
	statusFindings
	statusRefused
)

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus is an error that only sets the exit status. The command has already printed any message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exit prints a command's error and returns the exit status for it.
func exit(command *cobra.Command, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return statusDone
	case errors.As(err, new(usageError)):
		complain(err.Error())
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return statusUsage
	}
	complain((&run.Problem{Err: err}).String())
	switch {
	case errors.As(err, new(*sql.Error)), errors.As(err, new(*policy.Error)):
		return statusUsage
	case refusal.Is(err):
		return statusRefused
	default:
		return statusFailed
	}
}

// complain prints a message to stderr, with secrets redacted. Continuation lines are indented so that they cannot be
// mistaken for separate messages.
func complain(message string) {
	prefix := "laketune: "
	for line := range strings.Lines(web.Redact(message)) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(os.Stderr, prefix+report.Safe(line))
			prefix = "  "
		}
	}
}

// exitForTables prints per-table errors and returns the exit status: statusFailed if any table failed, statusRefused if
// all the errors are refusals, and fallback if there are none.
func exitForTables(errs []run.TableError, fallback exitStatus) error {
	status, interrupted := fallback, 0
	for _, table := range errs {
		if table.Error.Interrupted() {
			interrupted++
		} else {
			complain(report.Safe(table.Table) + ": " + table.Error.String())
		}
		if !refusal.Is(table.Error.Err) {
			status = statusFailed
		} else if status != statusFailed {
			status = statusRefused
		}
	}
	if interrupted > 0 {
		complain("interrupted, with " + units.Count(interrupted, "table") + " unfinished")
	}
	return status
}
