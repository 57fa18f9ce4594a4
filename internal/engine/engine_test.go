package engine

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/fabric/fabrictest"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/target"
)

func TestUsersTextStaysText(t *testing.T) {
	table, err := target.Options{}.One("abfss://w@onelake.dfs.fabric.microsoft.com/L.Lakehouse/Tables/a`b%20${x}")
	if err != nil {
		t.Fatal(err)
	}
	const name = "delta.`abfss://w@onelake.dfs.fabric.microsoft.com/L.Lakehouse/Tables/a``b ${x}`"
	for want, job := range map[string]Job{
		"OPTIMIZE " + name + " FULL ZORDER BY (`s`.`a.b`, `c``)`) VORDER": {ZOrder: [][]string{{"s", "a.b"}, {"c`)"}}, Full: true, VOrder: true},
		"ALTER TABLE " + name + ` SET TBLPROPERTIES ('k\'' = '\\\u000a')`: {Action: finding.SetProperties, Properties: map[string]string{"k'": "\\\n"}},
	} {
		job.Table = table
		if got := job.Script(finding.Fabric); got != "SET spark.sql.variable.substitute = false; "+want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestOneJobAtATimeOnATable(t *testing.T) {
	dir := t.TempDir()
	service := fabrictest.Serve(t, dir)
	t.Setenv("LAKETUNE_FABRIC_ENDPOINT", service.API)
	t.Setenv("LAKETUNE_ONELAKE_ENDPOINT", service.OneLake)
	if err := os.MkdirAll(filepath.Join(dir, fabrictest.Workspace, "L.Lakehouse", "Tables", "t"), 0o755); err != nil {
		t.Fatal(err)
	}
	service.Set(fabrictest.Setup{Outcomes: []fabrictest.Outcome{fabrictest.DoesNothing, fabrictest.DoesNothing}})
	access := target.Access{SignIn: &auth.Credential{Method: auth.Command, TokenCommand: "echo api.fabric.microsoft.com"}}
	table, err := target.Options{Access: access}.Resolve(t.Context(), "abfss://Contoso@onelake.dfs.fabric.microsoft.com/L.Lakehouse/Tables/t")
	if err != nil {
		t.Fatal(err)
	}
	jobs := NewFabric(DefaultFabricJobs)
	var group errgroup.Group
	for range 2 {
		group.Go(func() error { return jobs.Run(t.Context(), Job{Table: table, Action: finding.Optimize}) })
	}
	if err := group.Wait(); err != nil || len(service.Calls("tableMaintenance")) != 2 { // One that was refused would be sent again.
		t.Errorf("got %v after %v", err, service.Calls("POST"))
	}
}
