package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/settings"
	"github.com/laketune/laketune/internal/target"
)

// fabricAddress splits fabric://WORKSPACE/NAME, of which both parts may be missing.
func fabricAddress(location string) (workspace, name string, ok bool) {
	if location = strings.TrimSpace(location); !strings.HasPrefix(strings.ToLower(location), fabricScheme) {
		return "", "", false
	}
	workspace, name, _ = strings.Cut(strings.TrimSuffix(location[len(fabricScheme):], "/"), "/")
	return workspace, name, true
}

func fabricClient(access target.Access) (*fabric.Client, error) {
	return fabric.FromEnvironment(cmp.Or(access.SignIn, &auth.Credential{}))
}

// liveEnvironment is one as it was read.
type liveEnvironment struct {
	client  *fabric.Client
	item    fabric.Item
	compute fabric.Compute
}

// readFabric reads an environment, or without a name the workspace's default. It gives false for the name of another item.
func (g *gathering) readFabric(ctx context.Context, access target.Access, workspaceName, name string) (bool, error) {
	if workspaceName == "" {
		return false, errors.New("write fabric://WORKSPACE/ENVIRONMENT")
	}
	client, err := fabricClient(access)
	if err != nil {
		return false, err
	}
	workspace, err := client.Workspace(ctx, workspaceName)
	if err != nil {
		return false, err
	}
	shared, err := client.SparkSettings(ctx, workspace.ID)
	if err != nil && name == "" {
		return false, err
	}
	unseen := func(what string, err error) {
		if err != nil {
			g.notes = append(g.notes, fmt.Sprintf("Could not read %s: %v.", what, err))
		}
	}
	unseen("the workspace's Spark settings", err)

	var compute fabric.Compute
	if name = cmp.Or(name, shared.Environment.Name); name != "" {
		item, err := environmentNamed(ctx, client, workspace, name)
		if err != nil || item.ID == "" {
			return false, err
		}
		if compute, err = client.Compute(ctx, item); err != nil {
			return false, err
		}
		libraries, err := client.Libraries(ctx, item)
		unseen("the libraries", err)
		g.Libraries, g.EnvironmentProperties, g.environment = len(libraries), len(compute.Properties), &liveEnvironment{client, item, compute}
	}
	g.Runtime = cmp.Or(compute.RuntimeVersion, shared.Environment.RuntimeVersion, g.Runtime)
	g.HighConcurrency = shared.HighConcurrency.NotebookInteractiveRunEnabled || shared.HighConcurrency.NotebookPipelineRunEnabled

	switch name := cmp.Or(compute.InstancePool, shared.Pool.DefaultPool); {
	case strings.EqualFold(name.Name, settings.StarterPool):
		g.Pool = &settings.Pool{Name: name.Name, NodeSize: "Medium"}
		g.Pool.AutoScale.Enabled, g.Pool.AutoScale.MinNodeCount, g.Pool.AutoScale.MaxNodeCount = true, 1, shared.Pool.StarterPool.MaxNodeCount
	case name.ID != "":
		pool, err := client.Pool(ctx, workspace, name)
		unseen("the pool", err)
		g.Pool = &settings.Pool{Name: name.Name, NodeSize: pool.NodeSize, AutoScale: pool.AutoScale}
		compute.DynamicExecutorAllocation = cmp.Or(compute.DynamicExecutorAllocation, pool.DynamicExecutorAllocation)
	case name.Name != "":
		g.Pool = &settings.Pool{Name: name.Name}
	}
	g.AddCompute(compute.DriverCores, compute.ExecutorCores, compute.DriverMemory, compute.ExecutorMemory)
	if allocation := compute.DynamicExecutorAllocation; allocation != nil {
		g.AddAllocation(allocation.Enabled, allocation.MinExecutors, allocation.MaxExecutors)
	}
	for key, value := range compute.Properties {
		g.Set(key, value, settings.Environment)
	}

	g.ManagedNet, err = client.HasPrivateEndpoints(ctx, workspace.ID)
	unseen("the managed private endpoints", err)
	g.PrivateLink, err = client.DeniesPublicAccess(ctx, workspace.ID)
	unseen("the workspace's network policy", err)
	capacity, err := capacityOf(ctx, client, workspace.CapacityID)
	unseen("the capacity's SKU", err)
	g.SKU = capacity.SKU
	return true, ctx.Err()
}

// environmentNamed gives no item and no error for a name that may be that of a run.
func environmentNamed(ctx context.Context, client *fabric.Client, workspace fabric.Workspace, name string) (fabric.Item, error) {
	items, err := client.Items(ctx, workspace.ID)
	if err != nil {
		return fabric.Item{}, err
	}
	items = slices.DeleteFunc(items, func(item fabric.Item) bool {
		return !slices.ContainsFunc([]string{item.ID, item.DisplayName, item.DisplayName + "." + item.Type},
			func(known string) bool { return strings.EqualFold(known, name) })
	})
	environments := slices.DeleteFunc(slices.Clone(items), func(item fabric.Item) bool { return item.Type != fabric.Environment })
	switch {
	case len(environments) == 1:
		return environments[0], nil
	case len(environments) > 1:
		return fabric.Item{}, fmt.Errorf("several environments are named %q but for letter case: give the id", name)
	case len(items) == 0 && !strings.HasPrefix(name, "application_") && !onelake.IsID(name):
		return fabric.Item{}, fmt.Errorf("the workspace %s has no environment, notebook or job named %q", workspace.DisplayName, name)
	}
	return fabric.Item{}, nil
}

// Narrow replaces the changes with those that clear all that some checks found.
func (s *SettingsResult) Narrow(checks []string) { s.Changes = settings.Changes(s.config, checks) }

// Environment names the one that Apply would change, or is empty.
func (s *SettingsResult) Environment() string {
	if s.environment == nil {
		return ""
	}
	return s.environment.item.DisplayName
}

// ApplySettings makes a result's changes to its environment, and publishes it.
func (r Runner) ApplySettings(ctx context.Context, result *SettingsResult) error {
	live := result.environment
	properties := maps.Clone(live.compute.Properties)
	for _, change := range result.Changes {
		if delete(properties, change.Key); change.To != nil {
			properties[change.Key] = *change.To
		}
	}
	_, finish := r.show("publishing "+live.item.DisplayName, 1)
	defer finish()
	err := live.client.SetSparkProperties(ctx, live.item, live.compute, properties)
	result.Applied = err == nil
	return err
}
