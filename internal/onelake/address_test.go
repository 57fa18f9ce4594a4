package onelake

import (
	"errors"
	"strings"
	"testing"
)

const (
	workspace   = "0a1b2c3d-0000-4000-8000-000000000001"
	item        = "0a1b2c3d-0000-4000-8000-000000000002"
	portal      = "https://app.fabric.microsoft.com/groups/" + workspace
	privateName = "0a1b2c3d000040008000000000000001.z0a"
)

func TestEveryFormOfAddress(t *testing.T) {
	named := Address{GlobalHost, "Sales", "Shop.Lakehouse", Lakehouse, "Tables/dbo/orders"}
	spaced := Address{GlobalHost, "My Sales", "Shop.Lakehouse", Lakehouse, ""}
	byID := Address{GlobalHost, workspace, item, "", "Tables/t"}
	private := Address{privateName + ".dfs.fabric.microsoft.com", workspace, item, "", ""}
	for text, want := range map[string]Address{
		"https://onelake.dfs.fabric.microsoft.com/Sales/Shop.Lakehouse/Tables/dbo/orders":           named,
		" HTTPS://OneLake.blob.fabric.microsoft.com:443/Sales/Shop.lakehouse/Tables//dbo/orders/\n": named,
		"abfss://Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse/Tables/dbo/orders":           named,
		"abfs://Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse/Tables/dbo/orders?sig=x":      named,
		"https://onelake.dfs.fabric.microsoft.com/My Sales/Shop.Lakehouse":                          spaced,
		"https://onelake.dfs.fabric.microsoft.com/My%20Sales/Shop.Lakehouse":                        spaced,
		"abfss://My%20Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse":                        spaced,

		"https://" + GlobalHost + "/" + strings.ToUpper(workspace+"/"+item) + "/Tables/t": byID,
		"abfss://" + workspace + "@" + GlobalHost + "/" + item + "/Tables/t":              byID,

		"https://" + privateName + ".blob.fabric.microsoft.com/" + workspace + "/" + item:    private,
		"abfss://" + workspace + "@" + privateName + ".onelake.fabric.microsoft.com/" + item: private,

		"https://westus-onelake.dfs.fabric.microsoft.com/Sales": {Host: "westus-" + GlobalHost, Workspace: "Sales"},

		portal:                                  {Host: GlobalHost, Workspace: workspace},
		portal + "/list?experience=power-bi":    {Host: GlobalHost, Workspace: workspace},
		portal + "/lakehouses/" + item + "?a#b": {GlobalHost, workspace, item, Lakehouse, ""},
		portal + "/lakewarehouses/" + item:      {GlobalHost, workspace, item, SQLEndpoint, ""},
		portal + "/mirroreddatabases/" + item:   {GlobalHost, workspace, item, MirroredDatabase, ""},

		"https://app.powerbi.com/groups/" + workspace + "/datawarehouses/" + item: {GlobalHost, workspace, item, Warehouse, ""},
	} {
		got, err := Parse(text)
		if got != want || err != nil {
			t.Errorf("%q is %+v, %v; want %+v", text, got, err, want)
		}
		again, err := Parse(got.String())
		if again.Type = got.Type; again != got || err != nil { // An id does not tell the type.
			t.Errorf("%s reads back as %+v, %v", got, again, err)
		}
	}
}

func TestWrongAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"abfss://" + GlobalHost + "/Shop.Lakehouse":       "names no workspace",
		"http://" + GlobalHost + "/Sales":                 "starts with https://",
		"https://" + GlobalHost + "/Sales/Shop/Tables":    "Shop.Lakehouse",
		"https://" + GlobalHost + "/Sales/A.Lakehouse/..": "has .. in its path",
		"https://app.fabric.microsoft.com/home":           "names no workspace",
		"https://app.fabric.microsoft.com/groups/me/list": "ABFS path",
		portal + "/synapsenotebooks/" + item:              "not that of a workspace, lakehouse",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
	for _, text := range []string{
		"/lakehouse/default/Tables", "s3://bucket", "https://" + GlobalHost + ".example/Sales", "https://" + GlobalHost + "@lake.example/Sales",
	} {
		if _, err := Parse(text); !errors.Is(err, ErrElsewhere) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
