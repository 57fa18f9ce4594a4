package fabric

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/auth"
	api "github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/fabric/fabrictest"
	"github.com/laketune/laketune/internal/target"
)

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
	var jobs Engine
	job := action.Job{Kind: action.OptimizeKind, Table: table, Maintenance: &api.Maintenance{Optimize: &api.OptimizeSettings{}}}
	var group errgroup.Group
	for range 2 {
		group.Go(func() error { return jobs.Submit(t.Context(), job) })
	}
	if err := group.Wait(); err != nil || len(service.Calls("tableMaintenance")) != 2 { // One that was refused would be sent again.
		t.Errorf("got %v after %v", err, service.Calls("POST"))
	}
}
