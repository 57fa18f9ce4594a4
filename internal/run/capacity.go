package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/web"
)

// CapacityOptions say which sessions are studied, and how.
type CapacityOptions struct {
	capacity.Options
	// Capacity is a name or an id. It may be empty if there is only one.
	Capacity  string
	DateOrder capacity.DateOrder
}

// Capacity studies the sessions in some files, or on the capacity of fabric://WORKSPACE. With no source it asks Fabric.
func (r Runner) Capacity(ctx context.Context, access target.Access, sources []string, options CapacityOptions) (capacity.Report, error) {
	list := sessionList{CapacityOptions: options}
	if len(sources) == 0 {
		sources = []string{fabricScheme}
	}
	for _, source := range sources {
		var err error
		if workspace, _, live := fabricAddress(source); live {
			err = list.fetch(ctx, r, access, workspace)
		} else if err = list.read(ctx, access, source); err != nil {
			err = fmt.Errorf("%s: %w", web.Redact(source), err)
		}
		if err != nil {
			return capacity.Report{}, err
		}
	}
	if err := list.keepOneCapacity(); err != nil {
		return capacity.Report{}, err
	}
	if !list.live {
		list.notes = append(list.notes, "A file holds only the workspaces that were exported. Sessions in others on the same capacity take its cores too.")
	}
	report, err := capacity.Study(list.sessions, list.Options)
	report.Notes = append(list.notes, report.Notes...)
	return report, err
}

// sessionList is sessions while their sources are read.
type sessionList struct {
	CapacityOptions
	sessions []capacity.Session
	notes    []string
	live     bool
}

func (l *sessionList) read(ctx context.Context, access target.Access, location string) error {
	text, err := readText(ctx, access, location, capacity.MaxFileSize)
	if err != nil {
		return err
	}
	sessions, notes, err := capacity.Read(text, l.DateOrder)
	l.sessions, l.notes = append(l.sessions, sessions...), append(l.notes, notes...)
	return err
}

// keepOneCapacity drops the sessions of other capacities, which a workspace that has moved still lists.
func (l *sessionList) keepOneCapacity() error {
	ids := map[string]bool{}
	for _, session := range l.sessions {
		ids[session.Capacity] = true
	}
	delete(ids, "")
	wanted, listed := strings.ToLower(l.Capacity), strings.Join(slices.Sorted(maps.Keys(ids)), ", ")
	switch {
	case wanted == "" && len(ids) > 1:
		return fmt.Errorf("the sessions ran on several capacities: give --capacity with one of %s", listed)
	case wanted != "" && len(ids) > 0 && !ids[wanted] && !l.live:
		return fmt.Errorf("no session ran on the capacity %s: the list has %s", l.Capacity, listed)
	case wanted != "":
		l.sessions = slices.DeleteFunc(l.sessions, func(s capacity.Session) bool { return s.Capacity != "" && s.Capacity != wanted })
	}
	return nil
}

// capacityOf finds a capacity by its name or id.
func capacityOf(ctx context.Context, client *fabric.Client, nameOrID string) (fabric.Capacity, error) {
	all, err := client.Capacities(ctx)
	for _, candidate := range all {
		if strings.EqualFold(candidate.ID, nameOrID) || strings.EqualFold(candidate.DisplayName, nameOrID) {
			return candidate, nil
		}
	}
	return fabric.Capacity{}, cmp.Or(err, fmt.Errorf("this identity cannot see the capacity %s", nameOrID))
}

// chooseCapacity gives the name or id of the one that is meant.
func (l *sessionList) chooseCapacity(ctx context.Context, client *fabric.Client, workspaceName string, all []fabric.Workspace) (string, error) {
	if workspaceName != "" {
		workspace, err := client.Workspace(ctx, workspaceName)
		if err == nil && workspace.CapacityID == "" {
			err = fmt.Errorf("the workspace %s is on no capacity", workspace.DisplayName)
		}
		return workspace.CapacityID, err
	}
	if l.Capacity != "" {
		return l.Capacity, nil
	}
	ids := map[string]bool{}
	for _, workspace := range all {
		ids[strings.ToLower(workspace.CapacityID)] = true
	}
	if delete(ids, ""); len(ids) != 1 {
		return "", fmt.Errorf("this identity's workspaces are on %d capacities: give fabric://WORKSPACE, --capacity or a file", len(ids))
	}
	return slices.Collect(maps.Keys(ids))[0], nil
}

// fetch lists every workspace on the capacity that can be seen. One that cannot be read does not stop the others.
func (l *sessionList) fetch(ctx context.Context, r Runner, access target.Access, workspaceName string) error {
	client, err := fabricClient(access)
	if err != nil {
		return err
	}
	workspaces, err := client.Workspaces(ctx)
	if err != nil {
		return err
	}
	chosen, err := l.chooseCapacity(ctx, client, workspaceName, workspaces)
	if err != nil {
		return err
	}
	found, unseen := capacityOf(ctx, client, chosen)
	l.live, l.Capacity, l.SKU, l.Now = true, cmp.Or(found.ID, chosen), cmp.Or(l.SKU, found.SKU), cmp.Or(l.Now, time.Now())
	workspaces = slices.DeleteFunc(workspaces, func(w fabric.Workspace) bool { return !strings.EqualFold(w.CapacityID, l.Capacity) })
	if len(workspaces) == 0 {
		return cmp.Or(unseen, fmt.Errorf("this identity has a role in no workspace on the capacity %s", chosen))
	}
	note := func(what string, err error) {
		if err != nil {
			l.notes = append(l.notes, fmt.Sprintf("Could not read %s: %v.", what, err))
		}
	}
	note("the capacity's SKU", unseen)
	burstIsOff, err := client.JobBurstIsOff(ctx, l.Capacity)
	l.NoJobBurst = l.NoJobBurst || burstIsOff
	note("whether job bursting is on, so it is taken to be", err)

	advance, finish := r.show("listing "+finding.Count(len(workspaces), "workspace"), int64(len(workspaces)))
	defer finish()
	lists, doubts := make([][]capacity.Session, len(workspaces)), make([]error, len(workspaces))
	errs := inParallelBy(ctx, remoteReaders, len(workspaces), func(i int) (err error) {
		defer advance(1)
		if lists[i], err = sessionsIn(ctx, client, workspaces[i]); len(lists[i]) > 0 {
			var shared fabric.SparkSettings
			shared, doubts[i] = client.SparkSettings(ctx, workspaces[i].ID)
			for j := range lists[i] {
				lists[i][j].Workspace, lists[i][j].Conservative = workspaces[i].DisplayName, shared.Job.ConservativeJobAdmissionEnabled
			}
		}
		return err
	})
	read := 0
	for i, workspace := range workspaces {
		if errs[i] == nil {
			read++
		}
		note("the sessions of "+workspace.DisplayName, errs[i])
		note("how "+workspace.DisplayName+" admits jobs, so it is taken to be optimistic", doubts[i])
	}
	if read == 0 || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), errs[0])
	}
	l.sessions = append(l.sessions, slices.Concat(lists...)...)
	l.notes = append(l.notes, fmt.Sprintf("The sessions are those of %s. Workspaces in which this identity has no role cannot be seen, "+
		"nor can autoscale billing: give --autoscale-cu if it is on.", finding.Count(read, "workspace")))
	return nil
}

func sessionsIn(ctx context.Context, client *fabric.Client, workspace fabric.Workspace) ([]capacity.Session, error) {
	listed, err := client.SparkSessions(ctx, workspace.ID)
	if len(listed) == 0 {
		return nil, err
	}
	text, err := json.Marshal(listed)
	sessions, _, unread := capacity.Read(text, "")
	return sessions, errors.Join(err, unread)
}
