// Package capacitydiag loads lists of Spark sessions from files or from Fabric, and has package capacity study them.
package capacitydiag

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/diagnose/source"
	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/web"
)

// Options say which sessions are studied, and how.
type Options struct {
	capacity.Options
	// Capacity is a name or an id. It may be empty if there is only one.
	Capacity  string
	DateOrder capacity.DateOrder
}

// loader collects the sessions of several sources. What it learns from Fabric completes its options.
type loader struct {
	Options
	sessions   []capacity.Session
	notes      source.Notes
	fromFabric bool
}

// Diagnose returns the report on the sessions in some files, or on the capacity of fabric://WORKSPACE. With no
// location, it asks Fabric for the user's only capacity or for the one that the options name.
func Diagnose(ctx context.Context, progress progress.Display, access target.Access, locations []string, options Options) (capacity.Report, error) {
	if len(locations) == 0 {
		locations = []string{source.FabricScheme}
	}
	l := loader{Options: options}
	for _, location := range locations {
		if err := l.read(ctx, progress, access, location); err != nil {
			return capacity.Report{}, err
		}
	}
	if err := l.keepOneCapacity(); err != nil {
		return capacity.Report{}, err
	}
	if !l.fromFabric {
		l.notes = append(l.notes, "A file holds only the workspaces that were exported. Sessions in others on the same capacity take its cores too.")
	}
	report, err := capacity.Study(l.sessions, l.Options.Options)
	report.Notes = append(l.notes, report.Notes...)
	return report, err
}

func (l *loader) read(ctx context.Context, progress progress.Display, access target.Access, location string) error {
	if address, inFabric := source.ParseFabricAddress(location); inFabric {
		return l.readFabric(ctx, progress, access, address.Workspace)
	}
	if err := l.readFile(ctx, access, location); err != nil {
		return fmt.Errorf("%s: %w", web.Redact(location), err)
	}
	return nil
}

func (l *loader) readFile(ctx context.Context, access target.Access, location string) error {
	text, err := source.ReadText(ctx, access, location, capacity.MaxFileSize)
	if err != nil {
		return err
	}
	sessions, notes, err := capacity.Read(text, l.DateOrder)
	l.sessions = append(l.sessions, sessions...)
	l.notes = append(l.notes, notes...)
	return err
}

// keepOneCapacity drops the sessions of other capacities, which a workspace still lists after it has moved.
func (l *loader) keepOneCapacity() error {
	ids := map[string]bool{}
	for _, session := range l.sessions {
		ids[session.Capacity] = true
	}
	delete(ids, "")
	listed := strings.Join(slices.Sorted(maps.Keys(ids)), ", ")
	switch wanted := strings.ToLower(l.Capacity); {
	case wanted == "" && len(ids) > 1:
		return fmt.Errorf("the sessions ran on several capacities: give --capacity with one of %s", listed)
	case wanted != "" && len(ids) > 0 && !ids[wanted] && !l.fromFabric:
		return fmt.Errorf("no session ran on the capacity %s: the list has %s", l.Capacity, listed)
	case wanted != "":
		l.sessions = slices.DeleteFunc(l.sessions, func(s capacity.Session) bool { return s.Capacity != "" && s.Capacity != wanted })
	}
	return nil
}
