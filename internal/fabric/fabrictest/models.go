package fabrictest

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"
)

// routeModels adds the routes for semantic models and refreshes. A model's definition is the model.bim in its folder;
// without one, access is denied.
func (f *Fabric) routeModels() {
	f.handle("POST "+inWorkspace+"/items/{item}/getDefinition", func(w http.ResponseWriter, r *http.Request, folder string) {
		if contentFiles[filepath.Ext(folder)] != "" {
			f.serveDefinition(w, r, folder)
			return
		}
		content, err := os.ReadFile(f.inItem(folder, "model.bim"))
		if err != nil {
			fail(w, http.StatusForbidden, "InsufficientPrivileges", "The caller does not have sufficient permissions")
			return
		}
		part := fields{"path": "definition/model.tmdl", "payload": []byte("model Model"), "payloadType": "InlineBase64"}
		if r.URL.Query().Get("format") == "TMSL" {
			part["path"], part["payload"] = "model.bim", content
		}
		f.operate(w, r, http.StatusOK, fields{"definition": fields{"parts": []fields{part}}})
	})
	f.handle("POST "+inWorkspace+"/sqlEndpoints/{endpoint}/refreshMetadata", func(w http.ResponseWriter, r *http.Request, _ string) {
		if !slices.ContainsFunc(f.folders(), func(folder string) bool { return ID(endpointOf(folder)) == r.PathValue("endpoint") }) {
			fail(w, http.StatusNotFound, "ItemNotFound", "The requested item was not found")
			return
		}
		now := time.Now()
		table := fields{"tableName": "orders", "status": "Success", "startDateTime": now, "endDateTime": now, "lastSuccessfulSyncDateTime": now}
		if f.nextOutcome() == Failed {
			table["status"], table["error"] = "Failure", fields{"errorCode": "DeltaTableNotCheckpointed", "message": "The table has no checkpoint"}
		}
		f.operate(w, r, http.StatusOK, fields{"value": []fields{table}})
	})
	f.handle("GET /v1/operations/{id}", func(w http.ResponseWriter, _ *http.Request, _ string) {
		reply(w, http.StatusOK, fields{"status": "Succeeded", "createdTimeUtc": time.Now(), "lastUpdatedTimeUtc": time.Now()})
	})
	f.handle("GET /v1/operations/{id}/result", func(w http.ResponseWriter, r *http.Request, _ string) {
		if result := f.operations[r.PathValue("id")]; result != nil {
			reply(w, http.StatusOK, result)
		} else {
			fail(w, http.StatusBadRequest, "OperationHasNoResult", "The operation has no result")
		}
	})

	const refreshes = "/v1.0/myorg/groups/{workspace}/datasets/{item}/refreshes"
	f.handle("POST "+refreshes, func(w http.ResponseWriter, r *http.Request, _ string) {
		id := uuid.NewString()
		f.refreshes[id] = f.nextOutcome()
		w.Header().Set("Location", f.elsewhere+r.URL.Path+"/"+id)
		w.WriteHeader(http.StatusAccepted)
	})
	f.handle("GET "+refreshes+"/{id}", func(w http.ResponseWriter, r *http.Request, _ string) {
		switch f.refreshes[r.PathValue("id")] {
		case Hangs:
			reply(w, http.StatusAccepted, fields{"status": "Unknown"})
		case Failed:
			reply(w, http.StatusOK, fields{"status": "Failed", "messages": []fields{{"message": "A guardrail was exceeded"}}})
		default:
			reply(w, http.StatusOK, fields{"status": "Completed"})
		}
	})
	f.handle("DELETE "+refreshes+"/{id}", func(http.ResponseWriter, *http.Request, string) {})
}

// operate responds with a long-running operation. result is validated as if it were an immediate response with the
// given status.
func (f *Fabric) operate(w http.ResponseWriter, r *http.Request, status int, result fields) {
	id := uuid.NewString()
	if result != nil {
		body, _ := json.Marshal(result)
		f.check(r.Method, r.URL.Path, status, body)
		f.operations[id] = result
	}
	w.Header().Set("x-ms-operation-id", id)
	w.Header().Set("Location", f.elsewhere+"/v1/operations/"+id)
	w.WriteHeader(http.StatusAccepted)
}
