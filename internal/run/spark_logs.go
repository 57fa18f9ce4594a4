package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/storage/local"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/web"
)

const fabricScheme = "fabric://"

// LogError says what went wrong with one of several event logs.
type LogError struct {
	Location string   `json:"location"`
	Error    *Problem `json:"error"`
}

// ReadEventLogs gives the applications at some locations, oldest first, each once. A location is a file or a folder
// in any store, or fabric://WORKSPACE/RUN. One bad log never stops the others.
func (r Runner) ReadEventLogs(ctx context.Context, access target.Access, locations []string) ([]*eventlog.Application, []LogError) {
	errs, found := []LogError{}, make([][]eventlog.File, len(locations))
	scratch := &downloads{}
	defer scratch.remove()
	for i, location := range locations {
		var err error
		if found[i], err = findLogs(ctx, access, location, scratch); err != nil {
			errs = append(errs, LogError{web.Redact(location), problem(err)})
		}
	}
	logs := eventlog.Group(slices.Concat(found...))
	advance, finish := r.show("reading "+finding.Count(len(logs), "event log"), int64(len(logs)))
	defer finish()
	read, foreign := make([][]*eventlog.Application, len(logs)), map[string]bool{}
	for i, err := range inParallel(ctx, len(logs), func(i int) (err error) {
		defer advance(1)
		read[i], err = logs[i].Read(ctx)
		return err
	}) {
		if errors.Is(err, eventlog.ErrNoLog) {
			for _, part := range logs[i].Parts {
				foreign[part.Location] = true
			}
		} else if err != nil {
			errs = append(errs, LogError{logs[i].Location, problem(err)})
		}
	}
	// Other files may lie beside the logs in a folder.
	for i, files := range found {
		if len(files) > 0 && !slices.ContainsFunc(files, func(file eventlog.File) bool { return !foreign[file.Location] }) {
			errs = append(errs, LogError{web.Redact(locations[i]), problem(eventlog.ErrNoLog)})
		}
	}
	applications := slices.Concat(read...)
	slices.SortStableFunc(applications, func(a, b *eventlog.Application) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Attempt, b.Attempt),
			cmp.Compare(b.Totals.Tasks, a.Totals.Tasks), cmp.Compare(len(a.Partial), len(b.Partial)))
	})
	return slices.CompactFunc(applications, func(a, b *eventlog.Application) bool {
		return a.Start == b.Start && a.ID == b.ID && a.Attempt == b.Attempt
	}), errs
}

func findLogs(ctx context.Context, access target.Access, location string, scratch *downloads) ([]eventlog.File, error) {
	if run := strings.TrimSpace(location); strings.HasPrefix(strings.ToLower(run), fabricScheme) {
		return scratch.fetch(ctx, access, run[len(fabricScheme):])
	}
	store, name, err := access.Open(location)
	if err != nil {
		return nil, err
	}
	files, err := eventlog.Find(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) && files == nil {
		err = errors.New("there is no such file or folder")
	}
	return files, err
}

// downloads are the files that hold Fabric's answers, since a zip cannot be read as a stream.
type downloads struct{ names []string }

func (d *downloads) remove() {
	for _, name := range d.names {
		os.Remove(name)
	}
}

func (d *downloads) fetch(ctx context.Context, access target.Access, address string) ([]eventlog.File, error) {
	workspaceName, wanted, _ := strings.Cut(strings.TrimSuffix(address, "/"), "/")
	if workspaceName == "" || wanted == "" {
		return nil, errors.New("write fabric://WORKSPACE/RUN, where RUN is a Livy id, an application id, or the name of a notebook or job")
	}
	client, err := fabric.FromEnvironment(cmp.Or(access.SignIn, &auth.Credential{}))
	if err != nil {
		return nil, err
	}
	workspace, err := client.Workspace(ctx, workspaceName)
	if err != nil {
		return nil, err
	}
	runs, err := client.SparkRuns(ctx, workspace.ID)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run fabric.SparkRun) bool {
		names := []string{run.LivyID, run.SparkApplicationID, run.Item.ItemID, run.ItemName, run.ItemName + "." + run.ItemType}
		return run.SparkApplicationID == "" || !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
	})
	if len(runs) == 0 {
		return nil, fmt.Errorf("the workspace %s lists no Spark run of %q that has started", workspace.DisplayName, wanted)
	}
	if slices.ContainsFunc(runs, func(run fabric.SparkRun) bool { return run.Item != runs[0].Item }) {
		return nil, fmt.Errorf("several items are named %q: add the type, as in NAME.Notebook, or give an id", wanted)
	}
	latest := slices.MaxFunc(runs, func(a, b fabric.SparkRun) int { return cmp.Compare(a.SubmittedDateTime, b.SubmittedDateTime) })
	file, err := os.CreateTemp("", "laketune-events-")
	if err != nil {
		return nil, err
	}
	d.names = append(d.names, file.Name())
	if err := errors.Join(client.EventLog(ctx, latest, file), file.Close()); err != nil {
		return nil, err
	}
	name, err := local.Name(file.Name())
	if err != nil {
		return nil, err
	}
	files, err := eventlog.Find(ctx, local.New(), name)
	for i := range files {
		files[i].Name, files[i].Location = latest.SparkApplicationID, fabricScheme+workspaceName+"/"+latest.SparkApplicationID
	}
	return files, err
}
