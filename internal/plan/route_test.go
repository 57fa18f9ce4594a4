package plan

import (
	"testing"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

func TestTheLocalLimitFollowsTheDistanceToTheData(t *testing.T) {
	const oneLake = "abfss://w@onelake.dfs.fabric.microsoft.com/L.Lakehouse/Tables/t"
	for _, c := range []struct {
		location string
		routing  Routing
		gib      int64
		want     finding.Engine
	}{
		{t.TempDir(), Routing{}, 1000, finding.Local},
		{oneLake, Routing{}, 5, finding.Local},
		{oneLake, Routing{}, 6, finding.Spark},
		{oneLake, Routing{InFabric: true}, 100, finding.Local},
		{oneLake, Routing{InFabric: true}, 101, finding.Spark},
		{oneLake, Routing{LocalLimit: policy.TiB}, 1000, finding.Local},
		{oneLake, Routing{Engine: finding.Local}, 1000, finding.Local},
	} {
		table, err := target.Options{}.One(c.location)
		if err != nil {
			t.Fatal(err)
		}
		if route := c.routing.Choose(Need{Table: table, Bytes: c.gib * policy.GiB}); route.Engine != c.want || route.Why == "" {
			t.Errorf("%+v: got %+v", c, route)
		}
	}
}

func TestADelegatedRewriteWaitsWhereALocalOneWouldBeNarrowed(t *testing.T) {
	for _, c := range []struct {
		busy, held bool
		approved   *Step
	}{{}, {busy: true, held: true}, {approved: &Step{Bytes: 80}}, {approved: &Step{Bytes: 79}, held: true}} {
		step := Step{Action: finding.Optimize, Bytes: 100}
		step.Follow(Route{Engine: finding.Fabric})
		if step.Guard(c.busy, c.approved); step.Runs() == c.held {
			t.Errorf("%+v: held is %q", c, step.Held)
		}
	}
}
