package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/doctor"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/onelaketest"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
)

func (r rig) withTable(t *testing.T, spec tabletest.Spec) delta.Table {
	table := delta.Table{Store: r.Store, Root: r.folder + "/t"}
	must(t, spec.Write(t.Context(), table))
	return table
}

// examine gives a line for each test.
func examine(t *testing.T, location string) (report string) {
	result, err := doctor.Examine(t.Context(), target.Options{Access: access}, location, true, slices.Clone)
	must(t, err)
	for _, test := range result.Tests {
		report += fmt.Sprintf("%s %s: %s\n", test.Status, test.Name, test.Message)
	}
	return report
}

func TestDoctorLeavesNothingBehind(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		r := serve(t, kind, passOn)
		table := r.withTable(t, tabletest.Spec{Files: 1})
		report := examine(t, r.url)
		for _, test := range []string{"list", "read", "write", "commit race", "delete"} {
			if !strings.Contains(report, "passed "+test) || strings.Contains(report, secret) {
				t.Fatal(report)
			}
		}
		for entry, err := range r.List(t.Context(), table.Root, storage.ListOptions{}) {
			if err != nil || entry.Name != delta.LogFolder && !strings.HasSuffix(entry.Name, ".parquet") {
				t.Errorf("found %s, %v", entry.Name, err)
			}
		}
	})
}

func TestDoctorCatchesAStoreThatOverwritesCommits(t *testing.T) {
	r := serve(t, "onelake", func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		r.Header.Del("If-None-Match")
		store.ServeHTTP(w, r)
	})
	r.withTable(t, tabletest.Spec{Files: 1})
	if report := examine(t, r.url); !strings.Contains(report, "failed commit race: several writers") {
		t.Error(report)
	}
}

func TestDoctorSaysWhatIsMissing(t *testing.T) {
	r := serve(t, "onelake", passOn)
	r.withTable(t, tabletest.Spec{Files: 1})
	printing := func(claims string) string {
		return "echo e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "." + secret
	}
	for _, c := range []struct{ command, path, want string }{
		{"exit 3", "", "failed sign-in: sign-in by command failed"},
		{printing(`{"exp":1000}`), "", "the token expired"},
		{printing(`{"aud":"https://management.azure.com"}`), "", "failed sign-in: the token is for https://management.azure.com"},
		{printing(`{"upn":"user@example.com","tid":"T"}`), "", "as user@example.com in tenant T"},
		{printing(`{"scp":"Workspace.ReadWrite.All OneLake.Read.All Capacity.Read.All"}`), "", "lacks Lakehouse.Execute.All to"},
		{"echo " + onelaketest.ExpiredToken, "", "sign in again"},
		{"echo " + onelaketest.ReaderToken, "", "changing tables needs Contributor"},
		{"echo " + secret, "/T2", "failed list: there is no folder"},
	} {
		t.Setenv("LAKETUNE_TOKEN_COMMAND", c.command)
		if report := examine(t, r.url+c.path); !strings.Contains(report, c.want) || strings.Contains(report, secret) {
			t.Errorf("want %q in:\n%s", c.want, report)
		}
	}
}
