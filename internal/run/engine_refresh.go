package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/target"
)

type refresh struct {
	sync.Mutex
	// started is when the last one that succeeded began.
	started time.Time
}

// refreshModels has each model read a version of its tables from after a moment.
func (e *Engines) refreshModels(ctx context.Context, table target.Table, models []fabric.Item, after time.Time) error {
	for _, model := range models {
		lakehouse, err := table.Lakehouse()
		if err == nil {
			last, _ := e.refreshes.LoadOrStore(model.ID, &refresh{})
			err = last.(*refresh).ensure(after, func() error { return lakehouse.Client.RefreshModel(ctx, model) })
		}
		if err != nil {
			return fmt.Errorf("nothing was deleted, since the Direct Lake model %s may still read the files and could not be refreshed: %w",
				model.DisplayName, err)
		}
	}
	return nil
}

func (r *refresh) ensure(after time.Time, run func() error) error {
	r.Lock()
	defer r.Unlock()
	if r.started.After(after) {
		return nil
	}
	started, err := time.Now(), run()
	if err == nil {
		r.started = started
	}
	return err
}

func (e *Engines) noteChange(table target.Table) {
	if lakehouse, err := table.Lakehouse(); err == nil {
		e.changed.Store(lakehouse.ID, lakehouse)
	} else {
		e.changed.Store("", fmt.Errorf("no SQL endpoint was refreshed for %s: %w", table.Name, err))
	}
}

// RefreshSQLEndpoints refreshes the SQL analytics endpoint of each lakehouse in which a table was changed.
func (e *Engines) RefreshSQLEndpoints(ctx context.Context) (refreshed []string, err error) {
	for id, changed := range e.changed.Range {
		e.changed.Delete(id)
		lakehouse, ok := changed.(target.Lakehouse)
		if !ok {
			err = errors.Join(err, changed.(error))
		} else if failure := lakehouse.Client.RefreshSQLEndpoint(ctx, lakehouse.Lakehouse); failure != nil {
			err = errors.Join(err, fmt.Errorf("refresh the SQL endpoint of %s: %w", lakehouse.DisplayName, failure))
		} else {
			refreshed = append(refreshed, lakehouse.DisplayName)
		}
	}
	return refreshed, err
}
