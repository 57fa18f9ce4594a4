package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
)

func TestNothingIsChangedThroughAShortcut(t *testing.T) {
	// Either of OneLake's two signals must be enough.
	for signal, meddle := range map[string]meddler{
		"both": passOn,
		"listing": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodHead {
				store.ServeHTTP(w, r)
			}
		},
		"header": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "getShortcutMetadata", "ignored", 1)
			store.ServeHTTP(w, r)
		},
	} {
		t.Run(signal, func(t *testing.T) {
			r, ctx := serve(t, "onelake", meddle), t.Context()
			must(t, r.Replace(ctx, r.folder+"/real/t/file", []byte("kept")))
			must(t, os.Symlink("real", filepath.Join(r.dir, r.folder, "link")))
			for _, err := range r.List(ctx, r.folder, storage.ListOptions{}) {
				must(t, err)
			}
			name := r.folder + "/link/t/file"
			_, creating := r.Create(ctx, name)
			_, committing := r.PutIfAbsent(ctx, name+"2", strings.NewReader("x"))
			for _, err := range []error{creating, committing, r.Replace(ctx, name, nil), r.Delete(ctx, name), r.Delete(ctx, r.folder+"/link")} {
				if !refusal.Is(err) {
					t.Errorf("got %v, want a refusal", err)
				}
			}
			if got, err := r.Read(ctx, name, nil); string(got) != "kept" {
				t.Errorf("read %q, %v", got, err)
			}
		})
	}
}

func TestEveryAddressOfATableReachesIt(t *testing.T) {
	const workspace, item = "0a1b2c3d-0000-4000-8000-000000000001", "0a1b2c3d-0000-4000-8000-000000000002"
	r := serve(t, "onelake", passOn)
	for _, folder := range []string{workspace + "/" + item, "My Sales/Shop.Lakehouse", "bucket/Shop.Lakehouse"} {
		must(t, os.MkdirAll(filepath.Join(r.dir, folder, "Tables"), 0o755))
		must(t, os.WriteFile(filepath.Join(r.dir, folder, "Tables", "file"), []byte("found"), 0o644))
	}
	for _, address := range []string{
		"https://onelake.dfs.fabric.microsoft.com/My Sales/Shop.lakehouse",
		"https://westus-onelake.blob.fabric.microsoft.com/My%20Sales/Shop.Lakehouse/?sv=1&sig=" + secret,
		"abfs://bucket@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse",
		fmt.Sprintf("abfss://%s@%s.z0a.dfs.fabric.microsoft.com/%s", workspace, strings.ReplaceAll(workspace, "-", ""), item),
		fmt.Sprintf("https://app.fabric.microsoft.com/groups/%s/lakehouses/%s?experience=power-bi", workspace, item),
	} {
		store, folder, err := access.Open(address)
		must(t, err)
		if got, err := store.Read(t.Context(), folder+"/Tables/file", nil); string(got) != "found" {
			t.Errorf("%s: read %q, %v", address, got, err)
		}
		for entry, err := range store.List(t.Context(), folder+"/Tables", storage.ListOptions{}) {
			if err != nil || entry.Name != "file" {
				t.Errorf("%s: listed %v, %v", address, entry, err)
			}
		}
		if location := store.Location(folder); strings.Contains(location, secret) {
			t.Errorf("the location is %s", location)
		}
	}
}

func TestAbsolutePathsResolveOnlyInTheirOwnStore(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"onelake": {
			"https://onelake.blob.fabric.microsoft.com/BUCKET/shop.lakehouse/Tables/a%20b": "/bucket/Shop.Lakehouse/Tables/a b",
			"abfss://other@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse/Tables/a":       "",
		},
		"azure-sas": {
			"wasbs://bucket@lake.blob.core.windows.net/a": "/a", "abfss://other@lake.dfs.core.windows.net/a": "",
			"abfss://bucket@other.dfs.core.windows.net/a": "", "file:/a": "",
		},
		"s3":  {"s3a://bucket/a": "/a", "s3://other/a": "", "gs://bucket/a": ""},
		"gcs": {"gs://bucket/a": "/a", "gs://other/a": "", "s3://bucket/a": ""},
	} {
		r := serve(t, kind, passOn)
		for text, want := range cases {
			uri, err := url.Parse(text)
			must(t, err)
			if got, ok := r.Resolve(uri); ok != (want != "") || ok && got != want {
				t.Errorf("%s in %s is %q, %v; want %q", text, kind, got, ok, want)
			}
		}
	}
}

func TestWrongURLsAreExplained(t *testing.T) {
	setVariables(t)
	for location, want := range map[string]string{
		"az://bucket/t":                                 "set AZURE_STORAGE_ACCOUNT",
		"abfss://lake.dfs.core.windows.net/t":           "CONTAINER@ACCOUNT",
		"abfss://c@lake.dfs.core.windows.net.example/t": "CONTAINER@ACCOUNT",
		"https://store.example/t?sig=" + secret:         "not supported",
		"s3://key:" + secret + "@bucket/t":              "holds a password",
		"s3://key:" + secret + "/" + secret + "@bucket": "holds a password",
		"s3:///t":            "no host or bucket",
		"gs://bucket/a/../b": "has .. in its path",
		"https://onelake.dfs.fabric.microsoft.com/w/Big": "Big.Lakehouse",
	} {
		_, _, err := access.Open(location)
		wantMessage(t, err, want)
	}
	setVariables(t, "LAKETUNE_ONELAKE_ENDPOINT", "http://lake.example")
	_, _, err := access.Open(oneLakeTables)
	wantMessage(t, err, "must use https")
	_, _, err = access.Open(oneLakeTables + "?sig=" + secret)
	wantMessage(t, err, "must use https")
	setVariables(t, "AZURE_STORAGE_ENDPOINT", "https://onelake.blob.fabric.microsoft.com")
	_, _, err = access.Open("az://w/Shop.Lakehouse/Tables/t")
	wantMessage(t, err, "write abfss://w@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse/Tables/t")
}
