package fabrictest

import (
	"archive/zip"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
)

// eventLogPattern matches a route that Microsoft documents only in prose.
var eventLogPattern = regexp.MustCompile(`/livySessions/[^/]+/applications/[^/]+/\d+/logs$`)

// routeEventLogs serves eventlogs/APPLICATION_ATTEMPT in a zip, as Spark's history server does.
func (f *Fabric) routeEventLogs() {
	for _, collection := range []string{"notebooks", "sparkJobDefinitions", "lakehouses"} {
		route := "GET " + inWorkspace + "/" + collection + "/{owner}/livySessions/{livy}/applications/{application}/{attempt}/logs"
		f.handle(route, func(w http.ResponseWriter, r *http.Request, _ string) {
			name := r.PathValue("application") + "_" + r.PathValue("attempt")
			events, err := os.ReadFile(filepath.Join(f.dir, "eventlogs", name))
			if err != nil {
				fail(w, http.StatusNotFound, "NotFound", "The application has no event log")
				return
			}
			archive := zip.NewWriter(w)
			defer archive.Close()
			if entry, err := archive.Create(name); err == nil {
				_, _ = entry.Write(events) // A recorder takes everything.
			}
		})
	}
}
