package fabric

import (
	"context"
	"encoding/json"
	"net/url"
)

// Workspaces returns the workspaces in which the caller has a role.
func (c *Client) Workspaces(ctx context.Context) ([]Workspace, error) {
	return list[Workspace](ctx, c, "/workspaces")
}

// SparkSessions returns a workspace's Spark sessions as raw JSON, the same form in which users save them to files.
func (c *Client) SparkSessions(ctx context.Context, workspaceID string) ([]json.RawMessage, error) {
	return list[json.RawMessage](ctx, c, inWorkspace(workspaceID)+"/spark/livySessions")
}

// PoolName identifies a pool. Type is "Workspace" or "Capacity".
type PoolName struct{ ID, Name, Type string }

// SparkSettings holds a workspace's Spark settings.
type SparkSettings struct {
	HighConcurrency struct{ NotebookInteractiveRunEnabled, NotebookPipelineRunEnabled bool }
	Pool            struct {
		DefaultPool PoolName
		StarterPool struct{ MaxNodeCount int64 }
	}
	// Environment is the default environment. Its name is empty if there is none.
	Environment struct{ Name, RuntimeVersion string }
	Job         struct{ ConservativeJobAdmissionEnabled bool }
}

// SparkSettings returns a workspace's Spark settings.
func (c *Client) SparkSettings(ctx context.Context, workspaceID string) (settings SparkSettings, err error) {
	err = c.fabric.get(ctx, inWorkspace(workspaceID)+"/spark/settings", &settings)
	return settings, err
}

func inCapacity(id string) string { return "/capacities/" + url.PathEscape(id) }

// JobBurstIsOff reports whether a capacity keeps each job within its base cores.
func (c *Client) JobBurstIsOff(ctx context.Context, capacityID string) (bool, error) {
	var settings struct{ JobBurstSupport string }
	err := c.fabric.get(ctx, inCapacity(capacityID)+"/spark/settings?beta=true", &settings)
	return settings.JobBurstSupport == "Disabled", err
}

// Pool is a custom Spark pool.
type Pool struct {
	PoolName
	NodeSize  string
	AutoScale struct {
		Enabled                    bool
		MinNodeCount, MaxNodeCount int64
	}
	DynamicExecutorAllocation *Allocation
}

// Pool reads a custom pool of a workspace, or of its capacity.
func (c *Client) Pool(ctx context.Context, workspace Workspace, name PoolName) (pool Pool, err error) {
	path := inWorkspace(workspace.ID) + "/spark/pools/" + url.PathEscape(name.ID)
	if name.Type == "Capacity" {
		path = inCapacity(workspace.CapacityID) + "/spark/pools/" + url.PathEscape(name.ID) + "?beta=true"
	}
	err = c.fabric.get(ctx, path, &pool)
	return pool, err
}

// HasPrivateEndpoints reports whether a workspace has managed private endpoints.
func (c *Client) HasPrivateEndpoints(ctx context.Context, workspaceID string) (bool, error) {
	endpoints, err := list[struct{}](ctx, c, inWorkspace(workspaceID)+"/managedPrivateEndpoints")
	return len(endpoints) > 0, err
}

// DeniesPublicAccess reports whether a workspace can be reached only by private links.
func (c *Client) DeniesPublicAccess(ctx context.Context, workspaceID string) (bool, error) {
	var policy struct {
		Inbound struct {
			PublicAccessRules struct{ DefaultAction string }
		}
	}
	err := c.fabric.get(ctx, inWorkspace(workspaceID)+"/networking/communicationPolicy", &policy)
	return policy.Inbound.PublicAccessRules.DefaultAction == "Deny", err
}
