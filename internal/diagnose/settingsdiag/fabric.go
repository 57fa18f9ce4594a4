package settingsdiag

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/diagnose/source"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/settings"
	"github.com/laketune/laketune/internal/target"
)

// environment is a Fabric environment, with its compute settings as they were read.
type environment struct {
	client  *fabric.Client
	item    fabric.Item
	compute fabric.Compute
}

// readFabric adds an environment, or the workspace's default if the address has no name. It returns false if the
// name is not that of an environment but may be that of a run.
func (s *Session) readFabric(ctx context.Context, access target.Access, address source.FabricAddress) (bool, error) {
	if address.Workspace == "" {
		return false, errors.New("write fabric://WORKSPACE/ENVIRONMENT")
	}
	client, err := source.FabricClient(access)
	if err != nil {
		return false, err
	}
	workspace, err := client.Workspace(ctx, address.Workspace)
	if err != nil {
		return false, err
	}
	defaults, err := client.SparkSettings(ctx, workspace.ID)
	if err != nil && address.Name == "" {
		return false, err
	}
	s.Notes.Unreadable("the workspace's Spark settings", err)

	var compute fabric.Compute
	if name := cmp.Or(address.Name, defaults.Environment.Name); name != "" {
		item, err := findEnvironment(ctx, client, workspace, name)
		if err != nil || item.ID == "" {
			return false, err
		}
		compute, err = client.Compute(ctx, item)
		if err != nil {
			return false, err
		}
		libraries, err := client.Libraries(ctx, item)
		s.Notes.Unreadable("the libraries", err)
		s.config.Libraries = len(libraries)
		s.config.EnvironmentProperties = len(compute.Properties)
		s.environment = &environment{client: client, item: item, compute: compute}
	}
	s.addCompute(ctx, client, workspace, defaults, compute)
	s.addNetworkAndSKU(ctx, client, workspace)
	return true, ctx.Err()
}

// addCompute adds an environment's compute settings, completed from the workspace's defaults and from the pool.
func (s *Session) addCompute(ctx context.Context, client *fabric.Client, workspace fabric.Workspace, defaults fabric.SparkSettings, compute fabric.Compute) {
	config := &s.config
	config.Runtime = cmp.Or(compute.RuntimeVersion, defaults.Environment.RuntimeVersion, config.Runtime)
	config.HighConcurrency = defaults.HighConcurrency.NotebookInteractiveRunEnabled || defaults.HighConcurrency.NotebookPipelineRunEnabled

	allocation := compute.DynamicExecutorAllocation
	switch chosen := cmp.Or(compute.InstancePool, defaults.Pool.DefaultPool); {
	case strings.EqualFold(chosen.Name, settings.StarterPool):
		config.Pool = &settings.Pool{Name: chosen.Name, NodeSize: "Medium"}
		config.Pool.AutoScale.Enabled = true
		config.Pool.AutoScale.MinNodeCount = 1
		config.Pool.AutoScale.MaxNodeCount = defaults.Pool.StarterPool.MaxNodeCount
	case chosen.ID != "":
		pool, err := client.Pool(ctx, workspace, chosen)
		s.Notes.Unreadable("the pool", err)
		config.Pool = &settings.Pool{Name: chosen.Name, NodeSize: pool.NodeSize, AutoScale: pool.AutoScale}
		allocation = cmp.Or(allocation, pool.DynamicExecutorAllocation)
	case chosen.Name != "":
		config.Pool = &settings.Pool{Name: chosen.Name}
	}
	config.AddCompute(compute.DriverCores, compute.ExecutorCores, compute.DriverMemory, compute.ExecutorMemory)
	if allocation != nil {
		config.AddAllocation(allocation.Enabled, allocation.MinExecutors, allocation.MaxExecutors)
	}
	for key, value := range compute.Properties {
		config.Set(key, value, settings.Environment)
	}
}

func (s *Session) addNetworkAndSKU(ctx context.Context, client *fabric.Client, workspace fabric.Workspace) {
	var err error
	s.config.ManagedNet, err = client.HasPrivateEndpoints(ctx, workspace.ID)
	s.Notes.Unreadable("the managed private endpoints", err)
	s.config.PrivateLink, err = client.DeniesPublicAccess(ctx, workspace.ID)
	s.Notes.Unreadable("the workspace's network policy", err)
	capacity, err := source.FindCapacity(ctx, client, workspace.CapacityID)
	s.Notes.Unreadable("the capacity's SKU", err)
	s.config.SKU = capacity.SKU
}

// findEnvironment returns the environment that has a name or an id. If the name may instead be that of a run, it
// returns the zero Item and no error.
func findEnvironment(ctx context.Context, client *fabric.Client, workspace fabric.Workspace, name string) (fabric.Item, error) {
	items, err := client.Items(ctx, workspace.ID)
	if err != nil {
		return fabric.Item{}, err
	}
	isWanted := func(candidate string) bool { return strings.EqualFold(candidate, name) }
	items = slices.DeleteFunc(items, func(item fabric.Item) bool {
		return !slices.ContainsFunc([]string{item.ID, item.DisplayName, item.DisplayName + "." + item.Type}, isWanted)
	})
	environments := slices.DeleteFunc(slices.Clone(items), func(item fabric.Item) bool { return item.Type != fabric.Environment })
	switch {
	case len(environments) == 1:
		return environments[0], nil
	case len(environments) > 1:
		return fabric.Item{}, fmt.Errorf("several environments are named %q, ignoring case: give the id", name)
	case len(items) == 0 && !strings.HasPrefix(name, "application_") && !onelake.IsID(name):
		return fabric.Item{}, fmt.Errorf("the workspace %s has no environment, notebook or job named %q", workspace.DisplayName, name)
	}
	return fabric.Item{}, nil
}

// Environment returns the name of the environment that Apply would change, or "" if none was read from Fabric.
func (r *Result) Environment() string {
	if r.environment == nil {
		return ""
	}
	return r.environment.item.DisplayName
}

// Apply makes the changes to the environment, and publishes it. Environment must not be empty.
func (r *Result) Apply(ctx context.Context, progress progress.Display) error {
	env := r.environment
	properties := maps.Clone(env.compute.Properties)
	for _, change := range r.Changes {
		if change.To == nil {
			delete(properties, change.Key)
		} else {
			properties[change.Key] = *change.To
		}
	}
	_, finish := progress.Start("publishing "+env.item.DisplayName, 1)
	defer finish()
	err := env.client.SetSparkProperties(ctx, env.item, env.compute, properties)
	r.Applied = err == nil
	return err
}
