package target

import (
	"cmp"
	"testing"
)

func TestTheDefaultLakehouseIsReachedThroughOneLake(t *testing.T) {
	const lakehouse = "abfss://Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse"
	for location, want := range map[string]string{
		"/lakehouse/default":                      lakehouse,
		"/lakehouse/default/":                     lakehouse,
		"/lakehouse//default/Files/../Tables/a":   lakehouse + "/Tables/a",
		"/lakehouse/default/Tables/50% #1?":       lakehouse + "/Tables/50%25%20%231%3F",
		"file:///lakehouse/default/Tables/a%20b/": lakehouse + "/Tables/a%20b",
		"Tables":                        lakehouse + "/Tables",
		"Files/raw":                     lakehouse + "/Files/raw",
		"./Tables":                      "",
		"Tables2":                       "",
		"Tables/../../other":            "",
		"/lakehouse/default2/Tables":    "",
		"s3://bucket/lakehouse/default": "",
	} {
		t.Setenv("LAKETUNE_DEFAULT_LAKEHOUSE", "")
		if got := Unmounted(location); got != location {
			t.Errorf("without a default lakehouse, %s became %s", location, got)
		}
		t.Setenv("LAKETUNE_DEFAULT_LAKEHOUSE", lakehouse)
		if got := Unmounted(location); got != cmp.Or(want, location) {
			t.Errorf("%s became %s", location, got)
		}
	}
	table, err := Options{}.One("Tables/50% #1?")
	if err != nil || !table.InOneLake() || table.Name != "50% #1?" {
		t.Errorf("got %q at %s, and %v", table.Name, table.Location, err)
	}
}
