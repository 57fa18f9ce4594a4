package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/laketune/laketune/internal/inspect"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/shell"
	"github.com/laketune/laketune/internal/units"
)

// initResult is the file that init wrote, and the number of tables that it could read.
type initResult struct {
	Path   string `json:"path"`
	Tables int    `json:"tables"`
}

func (a *app) initCommand() *cobra.Command {
	var choices policy.Choices
	command := &cobra.Command{
		Use:     "init TARGET...",
		Short:   "Write a commented " + policy.FileName + " for existing tables",
		Example: "  laketune init ./lakehouse",
		Args:    needs("TARGET..."),
	}
	out := command.Flags().String("out", "", "the `FILE` to write, which must not exist (default: that of --config, else "+policy.FileName+")")
	choiceFlag(command, &choices.Consumer, "consumer", policy.Consumers, "the engine that reads the tables")
	choiceFlag(command, &choices.Layer, "layer", policy.Layers, "the tables' layer")
	choiceFlag(command, &choices.SKU, "sku", policy.SKUs(), "the Fabric capacity, for Direct Lake's limits")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		path := cmp.Or(*out, command.Flag("config").Value.String())
		if path == "" {
			path = cmp.Or(findPolicy(), policy.FileName)
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s is there already, and init never overwrites: edit it, or name a new file with --out", path)
		}
		checked := a.check(ctx, args, choices)
		survey := inspect.Survey(checked, choices)
		if len(survey.Tables) == 0 || ctx.Err() != nil {
			return exitForTables(checked.Errors(), statusFailed)
		}
		for _, location := range args {
			formatted, err := a.targetForPolicy(location, filepath.Dir(path))
			if err != nil {
				return err
			}
			survey.Targets = append(survey.Targets, formatted)
		}
		if err := writeStarter(path, survey); err != nil {
			return fmt.Errorf("write the policy: %w", err)
		}
		if err := show(a, initResult{path, len(survey.Tables)}, drawInit); err != nil {
			return err
		}
		return exitForTables(checked.Errors(), statusDone)
	}
	return command
}

// targetForPolicy returns a target as the policy file should hold it: a URL without its signature, or a relative path
// that starts at the policy's folder.
func (a *app) targetForPolicy(location, folder string) (string, error) {
	root, err := a.targets.One(location)
	if err != nil || root.Store.Remote() || policy.IsURL(location) || filepath.IsAbs(location) {
		return root.Location, err
	}
	folder, err = filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	switch relative, err := filepath.Rel(folder, root.Location); {
	case err != nil: // It is on another drive.
		return root.Location, nil
	case filepath.IsLocal(relative) && relative != ".":
		return "./" + filepath.ToSlash(relative), nil
	default:
		return filepath.ToSlash(relative), nil
	}
}

func writeStarter(path string, survey policy.Survey) error {
	var text bytes.Buffer
	if err := survey.Write(&text); err != nil {
		return err
	}
	if _, err := policy.Read(bytes.NewReader(text.Bytes()), path, run.PolicyNames()); err != nil { // A path may hold a line break.
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = text.WriteTo(file)
	err = errors.Join(err, file.Close())
	if err != nil { // A truncated policy could be mistaken for a complete one.
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func drawInit(screen *report.Screen, result initResult) {
	screen.Line("Wrote %s for %s. Edit it, then see what it would do:", result.Path, units.Count(result.Tables, "table"))
	screen.Line("  %s", shell.Command("plan", "--config", result.Path))
}
