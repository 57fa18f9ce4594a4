package sparkdiag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/diagnose/source"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/storage/local"
	"github.com/laketune/laketune/internal/target"
)

// downloads are temporary files that hold logs from Fabric. They come as zips, which cannot be read as a stream.
type downloads struct{ paths []string }

func (d *downloads) remove() {
	for _, path := range d.paths {
		os.Remove(path)
	}
}

// fetch downloads the event log of the run at an address, and returns its files.
func (d *downloads) fetch(ctx context.Context, access target.Access, address source.FabricAddress) ([]eventlog.File, error) {
	if address.Workspace == "" || address.Name == "" {
		return nil, errors.New("write fabric://WORKSPACE/RUN, where RUN is a Livy id, an application id, or the name of a notebook or job")
	}
	client, err := source.FabricClient(access)
	if err != nil {
		return nil, err
	}
	latest, err := latestRun(ctx, client, address)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "laketune-events-")
	if err != nil {
		return nil, err
	}
	d.paths = append(d.paths, file.Name())
	err = client.EventLog(ctx, latest, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	name, err := local.Name(file.Name())
	if err != nil {
		return nil, err
	}
	files, err := eventlog.Find(ctx, local.New(), name)
	for i := range files {
		files[i].Name = latest.SparkApplicationID
		files[i].Location = source.FabricScheme + address.Workspace + "/" + latest.SparkApplicationID
	}
	return files, err
}

// latestRun returns the newest started run whose Livy id, application id or item matches the address.
func latestRun(ctx context.Context, client *fabric.Client, address source.FabricAddress) (fabric.SparkRun, error) {
	workspace, err := client.Workspace(ctx, address.Workspace)
	if err != nil {
		return fabric.SparkRun{}, err
	}
	runs, err := client.SparkRuns(ctx, workspace.ID)
	if err != nil {
		return fabric.SparkRun{}, err
	}
	isWanted := func(name string) bool { return strings.EqualFold(name, address.Name) }
	runs = slices.DeleteFunc(runs, func(run fabric.SparkRun) bool {
		names := []string{run.LivyID, run.SparkApplicationID, run.Item.ItemID, run.ItemName, run.ItemName + "." + run.ItemType}
		return run.SparkApplicationID == "" || !slices.ContainsFunc(names, isWanted)
	})
	if len(runs) == 0 {
		return fabric.SparkRun{}, fmt.Errorf("the workspace %s lists no Spark run of %q that has started", workspace.DisplayName, address.Name)
	}
	if slices.ContainsFunc(runs, func(run fabric.SparkRun) bool { return run.Item != runs[0].Item }) {
		return fabric.SparkRun{}, fmt.Errorf("several items are named %q: add the type, as in NAME.Notebook, or give an id", address.Name)
	}
	return slices.MaxFunc(runs, func(a, b fabric.SparkRun) int { return cmp.Compare(a.SubmittedDateTime, b.SubmittedDateTime) }), nil
}
