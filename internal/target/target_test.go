package target

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
)

// folderWith makes the current folder a new one that holds an empty log in each of the given folders.
func folderWith(t *testing.T, tables ...string) {
	t.Chdir(t.TempDir())
	for _, table := range tables {
		if err := os.MkdirAll(filepath.Join(table, logFolder), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func names(t *testing.T, locations ...string) string {
	var found []string
	for _, table := range (Options{}).Discover(t.Context(), locations...) {
		if table.Err != nil {
			table.Name += "!"
		}
		found = append(found, table.Name)
	}
	return strings.Join(found, " ")
}

func TestDiscover(t *testing.T) {
	folderWith(t, "lake/b", "lake/dbo/a", "lake/b/inner", "lake/.trash/c", "other/d")
	if err := os.Mkdir("empty", 0o755); err != nil {
		t.Fatal(err)
	}
	for locations, want := range map[string]string{
		"lake":                     "b dbo/a",
		"lake/b/":                  "b",
		"lake/b/_delta_log":        "b",
		"lake/b lake ./lake/":      "b dbo/a",
		"empty missing other":      "empty! missing! d",
		"host/t?sig=x/y":           "host/t?sig=REDACTED!",
		"az:/c/t?sv=1&sig=x":       "az:/c/t?sv=1&sig=REDACTED!",
		"s3://me:secret@b/t?sig=x": "s3://me@b/t!",
	} {
		if got := names(t, strings.Fields(locations)...); got != want {
			t.Errorf("%s: got %q, want %q", locations, got, want)
		}
	}
}

func TestLinksAreFollowedOnlyWhenNamed(t *testing.T) {
	folderWith(t, "lake/own", "other/foreign")
	if err := os.Symlink(filepath.Join("..", "other", "foreign"), filepath.Join("lake", "shortcut")); err != nil {
		t.Skip(err)
	}
	if got := names(t, "lake") + ", " + names(t, "lake/shortcut"); got != "own, shortcut" {
		t.Errorf("got %q", got)
	}
}

func TestTablesOfOneNameAreToldApart(t *testing.T) {
	folderWith(t, "a/t", "b/t")
	if tables := (Options{}).Discover(t.Context(), "a", "b"); tables[0].Name == tables[1].Name {
		t.Errorf("both are called %s", tables[0].Name)
	}
}

func TestLocations(t *testing.T) {
	if table, err := (Options{}).One("file:///lake/a%20b/"); err != nil || table.Root != "/lake/a b" {
		t.Errorf("got %q, %v", table.Root, err)
	}
	if _, err := (Options{}).One("ftp://host/t"); !refusal.Is(err) {
		t.Errorf("got %v", err)
	}
	for _, location := range []string{"", "file://host/t", "file:///lake/a#b"} {
		if table, err := (Options{}).One(location); err == nil {
			t.Errorf("%q was taken for %s", location, table.Root)
		}
	}
}

func TestOwners(t *testing.T) {
	for root, want := range map[string]Owner{
		"/w/Sales.Lakehouse/Tables/t":            "",
		"/spark-warehouse/t":                     "",
		"/w/Sales.Warehouse/Tables/dbo/t":        Warehouse,
		"/w/Sales.MirroredDatabase/Tables/dbo/t": Mirroring,
	} {
		table := Table{Table: delta.Table{Root: root}}
		if table.Owner() != want || refusal.Is(table.CheckWritable()) != (want != "") {
			t.Errorf("%s: got %q, %v", root, table.Owner(), table.CheckWritable())
		}
	}
}

func TestALinkDoesNotHideTheOwner(t *testing.T) {
	folderWith(t, "Sales.Warehouse/Tables/t")
	if err := os.Symlink(filepath.Join("Sales.Warehouse", "Tables"), "link"); err != nil {
		t.Skip(err)
	}
	if table, err := (Options{}).One("link/t"); err != nil || table.Owner() != Warehouse {
		t.Errorf("got %q, %v", table.Owner(), err)
	}
}

func TestNamesInSQL(t *testing.T) {
	folderWith(t, "ws/Shop.Lakehouse/Tables/dbo/orders", "ws/Shop.Lakehouse/Tables/eu/orders",
		"ws/Shop.Lakehouse/Tables/eu/tax", "ws/Flat.Lakehouse/Tables/orders", "twice/t", "twice/dbo/t")
	for question, want := range map[string]string{
		"ws/Shop.Lakehouse ORDERS":                   "Shop.Lakehouse/Tables/dbo/orders",
		"ws/Shop.Lakehouse dbo.orders":               "Shop.Lakehouse/Tables/dbo/orders",
		"ws/Shop.Lakehouse/Tables shop.eu.orders":    "Shop.Lakehouse/Tables/eu/orders",
		"ws/Shop.Lakehouse ws.shop.eu.orders":        "Shop.Lakehouse/Tables/eu/orders",
		"ws/Flat.Lakehouse flat.orders":              "Flat.Lakehouse/Tables/orders",
		"ws/Flat.Lakehouse/Tables/orders dbo.orders": "Flat.Lakehouse/Tables/orders",
		"ws flat.dbo.orders":                         "Flat.Lakehouse/Tables/orders",
		"ws orders":                                  "no table orders",
		"ws/Shop.Lakehouse tax":                      "no table tax",
		"ws/Shop.Lakehouse flat.dbo.orders":          "no table flat.dbo.orders",
		"twice t":                                    "could be",
	} {
		location, name, _ := strings.Cut(question, " ")
		catalog, err := Options{}.Catalog(t.Context(), location)
		if err != nil {
			t.Fatal(err)
		}
		table, err := catalog.Find(strings.Split(name, "."))
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && !strings.HasSuffix(table.Root, want) {
			t.Errorf("%s: got %q, %v; want %q", question, table.Root, err, want)
		}
	}
}
