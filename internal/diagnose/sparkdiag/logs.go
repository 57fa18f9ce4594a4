package sparkdiag

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/laketune/laketune/internal/diagnose/source"
	"github.com/laketune/laketune/internal/parallel"
	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
	"github.com/laketune/laketune/internal/web"
)

// LogError says what went wrong with one of several event logs.
type LogError struct {
	Location string       `json:"location"`
	Error    *run.Problem `json:"error"`
}

// ReadLogs returns the applications at some locations, oldest first and without duplicates. A location is a file or
// a folder in any store, or fabric://WORKSPACE/RUN. A log that cannot be read does not stop the others.
func ReadLogs(ctx context.Context, progress progress.Display, access target.Access, locations []string) ([]*eventlog.Application, []LogError) {
	errs := []LogError{}
	fail := func(location string, err error) {
		errs = append(errs, LogError{Location: location, Error: &run.Problem{Err: err}})
	}

	downloaded := &downloads{}
	defer downloaded.remove()
	filesAt := make([][]eventlog.File, len(locations))
	for i, location := range locations {
		var err error
		filesAt[i], err = findLogs(ctx, access, location, downloaded)
		if err != nil {
			fail(web.Redact(location), err)
		}
	}

	logs := eventlog.Group(slices.Concat(filesAt...))
	advance, finish := progress.Start("reading "+units.Count(len(logs), "event log"), int64(len(logs)))
	defer finish()
	applications := make([][]*eventlog.Application, len(logs))
	readErrs := parallel.Each(ctx, parallel.Cores(), len(logs), func(i int) (err error) {
		defer advance(1)
		applications[i], err = logs[i].Read(ctx)
		return err
	})

	// A folder may hold other files beside the logs. That is an error only if it holds no log at all.
	notALog := map[string]bool{}
	for i, err := range readErrs {
		if errors.Is(err, eventlog.ErrNoLog) {
			for _, part := range logs[i].Parts {
				notALog[part.Location] = true
			}
		} else if err != nil {
			fail(logs[i].Location, err)
		}
	}
	isLog := func(file eventlog.File) bool { return !notALog[file.Location] }
	for i, files := range filesAt {
		if len(files) > 0 && !slices.ContainsFunc(files, isLog) {
			fail(web.Redact(locations[i]), eventlog.ErrNoLog)
		}
	}
	return sortAndDeduplicate(slices.Concat(applications...)), errs
}

// sortAndDeduplicate returns the applications oldest first. Of several copies of one, it keeps the most complete.
func sortAndDeduplicate(applications []*eventlog.Application) []*eventlog.Application {
	slices.SortStableFunc(applications, func(a, b *eventlog.Application) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Attempt, b.Attempt),
			cmp.Compare(b.Totals.Tasks, a.Totals.Tasks), cmp.Compare(len(a.Partial), len(b.Partial)))
	})
	return slices.CompactFunc(applications, func(a, b *eventlog.Application) bool {
		return a.Start == b.Start && a.ID == b.ID && a.Attempt == b.Attempt
	})
}

// findLogs returns the files at a location, after downloading them if it is in Fabric.
func findLogs(ctx context.Context, access target.Access, location string, downloaded *downloads) ([]eventlog.File, error) {
	if address, inFabric := source.ParseFabricAddress(location); inFabric {
		return downloaded.fetch(ctx, access, address)
	}
	store, name, err := access.Open(location)
	if err != nil {
		return nil, err
	}
	files, err := eventlog.Find(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) && files == nil {
		return nil, errors.New("there is no such file or folder")
	}
	return files, err
}
