package main

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
)

// pathsOut gives spellings of the file victim in the folder beside a table, and of files on another server.
func pathsOut(beside, elsewhere string) []string {
	return []string{
		"../beside/victim", "%2e%2e/beside/victim", "..%2Fbeside%2Fvictim", "p=1/../../beside/victim", `..\beside\victim`,
		"%252e%252e/beside/victim", "../../../../../../other/victim", "_delta_log/../../beside/victim",
		beside + "/victim", beside + "/../t/../beside/victim", "file://" + elsewhere + "/victim",
		"http://" + elsewhere + "/victim", "https://" + elsewhere + "/bucket/victim", "//" + elsewhere + "/victim",
		"abfss://bucket@" + elsewhere + "/victim", "s3://" + elsewhere + "/victim", "s3://other/victim", "gs://other/victim", "az://other/victim",
	}
}

// obeyLog writes a table in which a path plays each part in turn, and does all that could follow the path.
// It gives the number of files that were deleted.
func obeyLog(t *testing.T, store storage.Store, folder, logPath string) (deleted int64) {
	const old = 90 * 24 * time.Hour
	ctx, later := t.Context(), time.Now().Add(old)
	head := []string{Features("+deletionVectors", "+v2Checkpoint"), Metadata()}
	absolute, prefixed := Vector("p", logPath), Vector("u", path.Dir(logPath)+"/"+vectorID)
	commit, checkpoint := LogName(0, "json"), LogName(0, "checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json")
	for _, log := range []struct {
		name  string
		lines []string
	}{
		{commit, []string{Add(logPath), Add("a", absolute), Add("b", prefixed)}},
		{commit, []string{Remove("dead", old), Remove(logPath, old)}},
		{commit, []string{Remove("a", old, absolute), Remove("b", old, prefixed), `{"cdc":{"path":` + JSON(logPath) + "}}"}},
		{checkpoint, []string{`{"checkpointMetadata":{"version":0}}`, `{"sidecar":{"path":` + JSON(logPath) + "}}"}},
	} {
		table := delta.Table{Store: store, Root: folder + "/t"}
		must(t, store.Replace(ctx, path.Join(table.Root, log.name), []byte(strings.Join(append(head, log.lines...), "\n"))))
		snapshot, err := table.Snapshot(ctx)
		must(t, err)
		// Each of these may refuse. What counts is where they went.
		_ = snapshot.Files(ctx, delta.AllFields, func(file *delta.Add) error {
			_, _ = rewrite.Run(ctx, snapshot, [][]delta.Add{{*file}}, rewrite.Options{})
			return nil
		})
		for _, lite := range []bool{true, false} {
			must(t, store.Replace(ctx, table.Root+"/dead", []byte("dead")))
			result, _ := maintain.Vacuum(ctx, table, maintain.VacuumOptions{Lite: lite, Now: later})
			deleted += result.FilesDeleted
		}
		_, _ = maintain.CleanLog(ctx, table, maintain.CleanLogOptions{Now: later})
		for entry, err := range store.List(ctx, table.LogName(), storage.ListOptions{}) {
			must(t, errors.Join(err, store.Delete(ctx, table.LogName(entry.Name))))
		}
	}
	return deleted
}

// The protocol's example of a deletion vector's id, and its file.
const vectorID, vectorFile = "^-aqEH.-t@S}K{vb[*k^", "deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"

func provePathsStayIn(t *testing.T, store storage.Store, folder string) {
	elsewhere := httptest.NewUnstartedServer(http.NotFoundHandler())
	elsewhere.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("another server was called") }
	elsewhere.Start()
	defer elsewhere.Close()
	victims := []string{folder + "/beside/victim", folder + "/beside/" + vectorFile}
	for _, victim := range victims {
		_, err := store.PutIfAbsent(t.Context(), victim, strings.NewReader("victim"))
		must(t, err)
	}
	var deleted int64
	for _, logPath := range pathsOut(store.Location(folder+"/beside"), elsewhere.Listener.Addr().String()) {
		deleted += obeyLog(t, store, folder, logPath)
		for _, victim := range victims {
			if content, err := store.Read(t.Context(), victim, nil); string(content) != "victim" {
				t.Fatalf("after %s: %v", logPath, err)
			}
		}
	}
	if deleted == 0 {
		t.Error("no vacuum deleted anything, so nothing is proved")
	}
}

func TestNoPathInALogLeadsADeletionOrACredentialOut(t *testing.T) {
	t.Run("local", func(t *testing.T) {
		parent := Empty(t)
		must(t, os.MkdirAll(parent.Path("t/"+delta.LogFolder), 0o777))
		provePathsStayIn(t, parent.Store, parent.Root)
	})
	forEachKind(t, func(t *testing.T, kind string) {
		r := serve(t, kind, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			// A server may resolve dots, and the first folder of the path is the bucket.
			if name := r.URL.Path; !strings.Contains(name+"/", "/bucket/") || slices.Contains(strings.Split(name, "/"), "..") {
				t.Errorf("%s %s may leave the bucket", r.Method, name)
			}
			store.ServeHTTP(w, r)
		})
		provePathsStayIn(t, r.Store, r.folder)
	})
}
