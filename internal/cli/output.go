package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/target"
)

// outcome is a result and the way to lay it out on a terminal.
type outcome struct {
	result any
	draw   func(*report.Screen)
}

func outcomeOf[Result any](result Result, draw func(*report.Screen, Result)) *outcome {
	return &outcome{result, func(screen *report.Screen) { draw(screen, result) }}
}

// show writes a result to stdout, as JSON or as draw lays it out.
func show[Result any](a *app, result Result, draw func(*report.Screen, Result)) error {
	return a.print(outcomeOf(result, draw))
}

func (a *app) print(shown *outcome) error {
	switch {
	case shown == nil:
		return nil
	case a.format == report.JSON:
		return report.WriteJSON(os.Stdout, shown.result)
	}
	screen := report.ScreenFor(os.Stdout)
	shown.draw(screen)
	return screen.Flush(os.Stdout)
}

// tableCommand is what a command, or the SQL statement for it, does with one table.
// With an error it still gives an outcome if it has changed something.
type tableCommand func(context.Context, target.Table) (*outcome, error)

func (a *app) onTable(command *cobra.Command, location string, act tableCommand) error {
	table, err := a.targets.Resolve(command.Context(), location)
	if err != nil {
		return err
	}
	shown, err := act(command.Context(), table)
	return errors.Join(err, a.print(shown))
}
