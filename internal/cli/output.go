package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/target"
)

// outcome is a result and the function that renders it on a terminal.
type outcome struct {
	result any
	draw   func(*report.Screen)
}

func outcomeOf[Result any](result Result, draw func(*report.Screen, Result)) *outcome {
	return &outcome{result, func(screen *report.Screen) { draw(screen, result) }}
}

// show writes a result to stdout, as JSON or rendered by draw.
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

// tableCommand runs a command or an SQL statement on one table. If it fails after changing the table, it returns an
// outcome with the error.
type tableCommand func(context.Context, target.Table) (*outcome, error)

func (a *app) onTable(command *cobra.Command, location string, act tableCommand) error {
	table, err := a.targets.Resolve(command.Context(), location)
	if err != nil {
		return err
	}
	shown, err := act(command.Context(), table)
	return errors.Join(err, a.print(shown))
}
