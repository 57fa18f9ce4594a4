package capacitydiag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/diagnose/source"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/parallel"
	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
)

// readFabric adds the sessions of every visible workspace on one capacity. workspaceName may be empty.
func (l *loader) readFabric(ctx context.Context, progress progress.Display, access target.Access, workspaceName string) error {
	client, err := source.FabricClient(access)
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
	found, lookupErr := source.FindCapacity(ctx, client, chosen)
	l.fromFabric = true
	l.Capacity = cmp.Or(found.ID, chosen)
	l.SKU = cmp.Or(l.SKU, found.SKU)
	l.Now = cmp.Or(l.Now, time.Now())

	workspaces = slices.DeleteFunc(workspaces, func(w fabric.Workspace) bool { return !strings.EqualFold(w.CapacityID, l.Capacity) })
	if len(workspaces) == 0 {
		return cmp.Or(lookupErr, fmt.Errorf("this identity has a role in no workspace on the capacity %s", chosen))
	}
	l.notes.Unreadable("the capacity's SKU", lookupErr)
	burstIsOff, err := client.JobBurstIsOff(ctx, l.Capacity)
	l.NoJobBurst = l.NoJobBurst || burstIsOff
	l.notes.Unreadable("whether job bursting is on, so it is taken to be", err)
	return l.readWorkspaces(ctx, progress, client, workspaces)
}

// chooseCapacity returns the name or id of the capacity to study: the workspace's, else the option's, else the only one.
func (l *loader) chooseCapacity(ctx context.Context, client *fabric.Client, workspaceName string, all []fabric.Workspace) (string, error) {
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
	delete(ids, "")
	if len(ids) != 1 {
		return "", fmt.Errorf("this identity's workspaces are on %d capacities: give fabric://WORKSPACE, --capacity or a file", len(ids))
	}
	return slices.Collect(maps.Keys(ids))[0], nil
}

// readWorkspaces adds the sessions of some workspaces. It fails only if none of them can be read.
func (l *loader) readWorkspaces(ctx context.Context, progress progress.Display, client *fabric.Client, workspaces []fabric.Workspace) error {
	advance, finish := progress.Start("listing "+units.Count(len(workspaces), "workspace"), int64(len(workspaces)))
	defer finish()
	lists := make([][]capacity.Session, len(workspaces))
	settingsErrs := make([]error, len(workspaces))
	errs := parallel.Each(ctx, parallel.RemoteWorkers, len(workspaces), func(i int) error {
		defer advance(1)
		sessions, err := listSessions(ctx, client, workspaces[i])
		if len(sessions) == 0 {
			return err
		}
		var sparkSettings fabric.SparkSettings
		sparkSettings, settingsErrs[i] = client.SparkSettings(ctx, workspaces[i].ID)
		for j := range sessions {
			sessions[j].Workspace = workspaces[i].DisplayName
			sessions[j].Conservative = sparkSettings.Job.ConservativeJobAdmissionEnabled
		}
		lists[i] = sessions
		return err
	})
	readable := 0
	for i, workspace := range workspaces {
		if errs[i] == nil {
			readable++
		}
		l.notes.Unreadable("the sessions of "+workspace.DisplayName, errs[i])
		l.notes.Unreadable("how "+workspace.DisplayName+" admits jobs, so it is taken to be optimistic", settingsErrs[i])
	}
	if readable == 0 || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), errs[0])
	}
	l.sessions = append(l.sessions, slices.Concat(lists...)...)
	l.notes = append(l.notes, fmt.Sprintf("The sessions are those of %s. Workspaces in which this identity has no role cannot be seen, "+
		"nor can autoscale billing: give --autoscale-cu if it is on.", units.Count(readable, "workspace")))
	return nil
}

// listSessions returns the sessions of a workspace. After an error it returns those that were listed before it.
func listSessions(ctx context.Context, client *fabric.Client, workspace fabric.Workspace) ([]capacity.Session, error) {
	listed, listErr := client.SparkSessions(ctx, workspace.ID)
	sessions, err := capacity.FromAPI(listed)
	return sessions, errors.Join(listErr, err)
}
