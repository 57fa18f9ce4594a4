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

// usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus ends a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exit reports a command's error and gives the status for it.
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

// complain indents further lines, so that no line of a message can pass for a message.
func complain(message string) {
	prefix := "laketune: "
	for line := range strings.Lines(web.Redact(message)) {
		if line = strings.TrimSpace(line); line != "" {
			fmt.Fprintln(os.Stderr, prefix+report.Safe(line))
			prefix = "  "
		}
	}
}

// exitForTables reports what went wrong with single tables. A failure beats a refusal, which beats otherwise.
func exitForTables(errs []run.TableError, otherwise exitStatus) error {
	status, interrupted := otherwise, 0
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
