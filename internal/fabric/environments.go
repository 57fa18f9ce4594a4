package fabric

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"

	"github.com/laketune/laketune/internal/refusal"
)

// Environment is the type of the item that holds Spark's settings and libraries.
const Environment = "Environment"

// Allocation is dynamic allocation of executors.
type Allocation struct {
	Enabled                    bool
	MinExecutors, MaxExecutors int64
}

// Compute is an environment's settings.
type Compute struct {
	InstancePool                 PoolName
	DriverCores, ExecutorCores   int64
	DriverMemory, ExecutorMemory string
	DynamicExecutorAllocation    *Allocation
	RuntimeVersion               string
	// Properties may hold secrets.
	Properties map[string]string `json:"-"`
}

// sparkProperty is removed by a nil value.
type sparkProperty struct {
	Key   string  `json:"key"`
	Value *string `json:"value"`
}

// The two states of an environment, as parts of a path.
const (
	published = ""
	staging   = "/staging"
)

// Compute reads what is published.
func (c *Client) Compute(ctx context.Context, environment Item) (Compute, error) {
	return c.compute(ctx, environment, published)
}

func (c *Client) compute(ctx context.Context, environment Item, state string) (Compute, error) {
	var reply struct {
		Compute
		SparkProperties []sparkProperty
	}
	err := c.fabric.get(ctx, environment.under("environments")+state+"/sparkcompute?beta=false", &reply)
	reply.Properties = map[string]string{}
	for _, property := range reply.SparkProperties {
		if property.Value != nil {
			reply.Properties[property.Key] = *property.Value
		}
	}
	return reply.Compute, err
}

// Libraries names those that are published, in order.
func (c *Client) Libraries(ctx context.Context, environment Item) ([]string, error) {
	return c.libraries(ctx, environment, published)
}

func (c *Client) libraries(ctx context.Context, environment Item, state string) (names []string, err error) {
	for query, seen := "", map[string]bool{}; !seen[query]; {
		var page struct {
			Libraries         []struct{ Name, Version string }
			ContinuationToken string
		}
		if err := c.fabric.get(ctx, environment.under("environments")+state+"/libraries?beta=false"+query, &page); err != nil {
			return nil, err
		}
		for _, library := range page.Libraries {
			names = append(names, library.Name+" "+library.Version)
		}
		if page.ContinuationToken == "" {
			slices.Sort(names)
			return names, nil
		}
		seen[query] = true
		query = "&continuationToken=" + url.QueryEscape(page.ContinuationToken)
	}
	return nil, errors.New("the pages of Fabric's list go round in a circle")
}

type publication struct {
	PublishDetails struct{ State string }
}

func (p publication) underWay() bool {
	return slices.Contains([]string{"Running", "Waiting", "Cancelling"}, p.PublishDetails.State)
}

// SetSparkProperties gives an environment these properties and no others, publishes it, and reads it back.
// It refuses if what is published is no longer seen, or if it would publish somebody else's draft.
func (c *Client) SetSparkProperties(ctx context.Context, environment Item, seen Compute, properties map[string]string) error {
	wanted := seen
	wanted.Properties = properties
	if err := c.checkUntouched(ctx, environment, seen, wanted); err != nil {
		return err
	}
	// Every property is sent, so that it does not matter whether the service merges the list or replaces it.
	var list []sparkProperty
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		list = append(list, sparkProperty{key, new(properties[key])})
	}
	for _, key := range slices.Sorted(maps.Keys(seen.Properties)) {
		if _, kept := properties[key]; !kept {
			list = append(list, sparkProperty{Key: key})
		}
	}
	path := environment.under("environments")
	if _, err := c.fabric.call(ctx, http.MethodPatch, path+staging+"/sparkcompute?beta=false", map[string]any{"sparkProperties": list}, nil); err != nil {
		return fmt.Errorf("stage the change: %w", err)
	}
	if staged, err := c.compute(ctx, environment, staging); err != nil || !reflect.DeepEqual(staged, wanted) {
		return errors.Join(errors.New("nothing was published, since the draft could not be confirmed to be the change: look at the environment in Fabric"), err)
	}
	if err := c.publish(ctx, path); ctx.Err() != nil {
		return errors.New("interrupted: the change is saved as a draft, and Fabric may go on publishing it")
	} else if err != nil {
		return fmt.Errorf("the change is saved as a draft, but publishing it: %w", err)
	}
	if now, err := c.Compute(ctx, environment); err != nil || !maps.Equal(now.Properties, properties) {
		return errors.Join(errors.New("the environment was published, but does not show the change: look at it in Fabric"), err)
	}
	return nil
}

// checkUntouched allows a draft that is just the wanted change, which an earlier attempt may have left.
func (c *Client) checkUntouched(ctx context.Context, environment Item, seen, wanted Compute) error {
	var item struct{ Properties publication }
	if err := c.fabric.get(ctx, environment.under("environments"), &item); err != nil {
		return err
	}
	if item.Properties.underWay() {
		return refusal.New("the environment is being published: try again when that is over")
	}
	computes, libraries := map[string]Compute{}, map[string][]string{}
	for _, state := range []string{published, staging} {
		var err error
		if computes[state], err = c.compute(ctx, environment, state); err != nil {
			return err
		}
		if libraries[state], err = c.libraries(ctx, environment, state); err != nil {
			return err
		}
	}
	switch draft := computes[staging]; {
	case !reflect.DeepEqual(computes[published], seen):
		return refusal.New("the environment has changed since it was read: run the command again")
	case !reflect.DeepEqual(draft, seen) && !reflect.DeepEqual(draft, wanted) || !slices.Equal(libraries[published], libraries[staging]):
		return refusal.New("the environment has unpublished changes, which would be published too: publish or discard them in Fabric first")
	}
	return nil
}

// publish follows an operation if there is one, and then the environment's own account.
func (c *Client) publish(ctx context.Context, path string) error {
	response, err := c.fabric.start(ctx, path+staging+"/publish?beta=false", nil, nil)
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusAccepted {
		if _, err := c.fabric.await(ctx, response); err != nil {
			return err
		}
		response.Header.Del("Retry-After") // That wait is over.
	}
	type item struct{ Properties publication }
	now, err := poll(ctx, c.fabric, response, path, func(now *item) bool { return !now.Properties.underWay() })
	if err != nil {
		return err
	}
	if state := now.Properties.PublishDetails.State; state != "Success" {
		return fmt.Errorf("it ended in the state %q", state)
	}
	return nil
}
