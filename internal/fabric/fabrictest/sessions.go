package fabrictest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
)

// load reads a JSON file under the folder, and leaves value as it is if there is none.
func (f *Fabric) load(value any, path ...string) (found bool) {
	content, err := os.ReadFile(filepath.Join(f.dir, filepath.Join(path...)))
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.t.Errorf("%v: %v", path, err)
	}
	return err == nil
}

// routeSessions serves the array in sessions/WORKSPACE.json, for each workspace that is listed. The files in spark/
// replace the answers about Contoso's settings, its pool, its network and its capacity.
func (f *Fabric) routeSessions() {
	for _, name := range []string{Workspace, "Finance", "Lab"} {
		f.list("/v1/workspaces/"+ID(name)+"/spark/livySessions", func(string) (sessions []fields) {
			f.load(&sessions, "sessions", name+".json")
			return sessions
		})
	}
	starter := fields{
		"pool":        fields{"defaultPool": fields{"name": "Starter Pool", "type": "Workspace"}, "starterPool": fields{"maxNodeCount": 10, "maxExecutors": 9}},
		"environment": fields{"name": "", "runtimeVersion": "1.3"},
	}
	for path, answer := range map[string]struct {
		file  string
		usual fields
	}{
		inWorkspace + "/spark/settings":                 {"settings.json", starter},
		inWorkspace + "/spark/pools/{pool}":             {"pool.json", nil},
		inWorkspace + "/managedPrivateEndpoints":        {"endpoints.json", fields{"value": []fields{}}},
		inWorkspace + "/networking/communicationPolicy": {"network.json", fields{}},
		"/v1/capacities/{capacity}/spark/settings":      {"capacity.json", fields{"jobBurstSupport": "Enabled"}},
		"/v1/capacities/{capacity}/spark/pools/{pool}":  {"capacity-pool.json", nil},
	} {
		f.routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			var body fields
			if id := r.PathValue("workspace"); id != "" && id != ID(Workspace) || !f.load(&body, "spark", answer.file) {
				body = answer.usual
			}
			if body == nil {
				fail(w, http.StatusNotFound, "NotFound", "The pool was not found")
				return
			}
			reply(w, http.StatusOK, body)
		})
	}
}
