package plan

import (
	"testing"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/engine/engines"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

func TestTheLocalLimitFollowsTheDistanceToTheData(t *testing.T) {
	const oneLake = "abfss://w@onelake.dfs.fabric.microsoft.com/L.Lakehouse/Tables/t"
	for _, c := range []struct {
		location    string
		preferences Preferences
		gib         int64
		want        string
	}{
		{t.TempDir(), Preferences{}, 1000, "local"},
		{oneLake, Preferences{}, 5, "local"},
		{oneLake, Preferences{}, 6, "spark"},
		{oneLake, Preferences{InFabric: true}, 100, "local"},
		{oneLake, Preferences{InFabric: true}, 101, "spark"},
		{oneLake, Preferences{LocalLimit: policy.TiB}, 1000, "local"},
		{oneLake, Preferences{Engine: "local"}, 1000, "local"},
	} {
		table, err := target.Options{}.One(c.location)
		if err != nil {
			t.Fatal(err)
		}
		router := Router{Preferences: c.preferences, Engines: new(engines.Set).All(), Table: table}
		route := router.choose(action.Needs{}, c.gib*policy.GiB)
		if route.Engine != c.want || route.EngineReason == "" {
			t.Errorf("%+v: got %+v", c, route)
		}
	}
}
