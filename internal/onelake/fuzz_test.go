package onelake_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/web"
)

// A token follows the address, so whatever is taken for OneLake must lead to Microsoft's domain and nowhere else.
func FuzzURL(f *testing.F) {
	const id = "0b5e2f3c-1a2b-4c3d-8e9f-0a1b2c3d4e5f"
	for _, seed := range []string{
		"abfss://Sales@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse/Tables/a%20b?sig=secret",
		"https://westus-onelake.blob.fabric.microsoft.com:443/My%20Sales/" + id + "/Tables",
		"https://app.fabric.microsoft.com/groups/" + id + "/lakehouses/" + id + "?experience=x#y",
		"abfss://w@onelake.dfs.fabric.microsoft.com.example.invalid/a.Lakehouse", "s3://key:secret@bucket/%2e%2e/t",
		"abfss://w@onelake.dfs.fabric.microsoft.com/a.Lakehouse/Tables/t%0B%C2%A0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if location, err := web.Split(text); err == nil && slices.Contains(strings.Split(location.Path, "/"), "..") {
			t.Errorf("the path is %q", location.Path)
		}
		address, err := onelake.Parse(text)
		if err != nil {
			return
		}
		for _, endpoint := range []string{address.DFSEndpoint(), address.BlobEndpoint()} {
			if uri, err := url.Parse(endpoint); err != nil || uri.Scheme != "https" || !strings.HasSuffix(uri.Host, ".fabric.microsoft.com") {
				t.Errorf("the endpoint is %q", endpoint)
			}
		}
		// Spark and Fabric are given the printed form, which must not mean another place.
		if again, err := onelake.Parse(address.String()); err == nil && (again.Workspace != address.Workspace || again.Item != address.Item || again.Path != address.Path) {
			t.Errorf("%#v is printed as %q, which is %#v", address, address, again)
		}
	})
}
