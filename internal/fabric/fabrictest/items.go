package fabrictest

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	inWorkspace = "/v1/workspaces/{workspace}"
	sqlHost     = "contoso.datawarehouse.fabric.microsoft.com"
)

func (f *Fabric) folders() (names []string) {
	entries, _ := os.ReadDir(filepath.Join(f.dir, Workspace))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// folderOf returns the folder of the item with the given id, or "" if there is none.
func (f *Fabric) folderOf(id string) string {
	for _, folder := range f.folders() {
		if ID(folder) == id {
			return folder
		}
	}
	return ""
}

func (f *Fabric) item(folder string) fields {
	suffix := path.Ext(folder)
	description, _ := os.ReadFile(f.inItem(folder, descriptionFile))
	return fields{
		"id": ID(folder), "displayName": strings.TrimSuffix(folder, suffix), "type": suffix[1:], "workspaceId": ID(Workspace),
		"description": string(description),
	}
}

func endpointOf(lakehouse string) string {
	return strings.TrimSuffix(lakehouse, "Lakehouse") + "SQLEndpoint"
}

func (f *Fabric) hasSchemas(folder string) bool {
	return slices.Contains(f.setup.WithSchemas, strings.TrimSuffix(folder, ".Lakehouse"))
}

// handle adds a route. The handler receives the folder of the item in the path, if any.
func (f *Fabric) handle(pattern string, handler func(w http.ResponseWriter, r *http.Request, folder string)) {
	f.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		switch workspace, folder := r.PathValue("workspace"), f.folderOf(r.PathValue("item")); {
		case workspace != "" && workspace != ID(Workspace):
			fail(w, http.StatusNotFound, "WorkspaceNotFound", "The provided workspace was not found")
		case r.PathValue("item") != "" && folder == "":
			fail(w, http.StatusNotFound, "ItemNotFound", "The requested item was not found")
		default:
			handler(w, r, folder)
		}
	})
}

// list adds a list route with two entries per page, and continuation tokens that need escaping.
func (f *Fabric) list(pattern string, all func(folder string) []fields) {
	const tokenFormat, pageSize = "+RID:%d#==", 2
	f.handle("GET "+pattern, func(w http.ResponseWriter, r *http.Request, folder string) {
		values := append([]fields{}, all(folder)...)
		from := 0
		if token := r.URL.Query().Get("continuationToken"); token != "" {
			if _, err := fmt.Sscanf(token, tokenFormat, &from); err != nil {
				fail(w, http.StatusBadRequest, "InvalidParameter", "The continuation token is not valid")
				return
			}
		}
		page := fields{"value": values[from:min(from+pageSize, len(values))]}
		if from+pageSize < len(values) {
			page["continuationToken"], page["continuationUri"] = fmt.Sprintf(tokenFormat, from+pageSize), f.elsewhere+r.URL.Path
		}
		reply(w, http.StatusOK, page)
	})
}

func workspace(name string) fields {
	return fields{"id": ID(name), "displayName": name, "description": "", "type": "Workspace", "capacityId": ID("capacity")}
}

func (f *Fabric) routeItems() {
	f.list("/v1/workspaces", func(string) []fields { return []fields{workspace("Finance"), workspace("Lab"), workspace(Workspace)} })
	f.handle("GET "+inWorkspace, func(w http.ResponseWriter, _ *http.Request, _ string) { reply(w, http.StatusOK, workspace(Workspace)) })
	f.list("/v1/capacities", func(string) []fields {
		capacity := func(name, sku string) fields {
			return fields{"id": ID(name), "displayName": name, "sku": sku, "region": "West US", "state": "Active"}
		}
		return []fields{capacity("other", "F512"), capacity("capacity", cmp.Or(f.setup.SKU, "F64"))}
	})
	f.list(inWorkspace+"/items", func(string) (items []fields) {
		for _, folder := range f.folders() {
			items = append(items, f.item(folder))
			if path.Ext(folder) == ".Lakehouse" {
				items = append(items, f.item(endpointOf(folder)))
			}
		}
		return items
	})
	f.list(inWorkspace+"/lakehouses", func(string) (lakehouses []fields) {
		for _, folder := range f.folders() {
			at := "https://onelake.dfs.fabric.microsoft.com/" + ID(Workspace) + "/" + ID(folder)
			lakehouse, properties := f.item(folder), fields{
				"oneLakeTablesPath": at + "/Tables", "oneLakeFilesPath": at + "/Files",
				"sqlEndpointProperties": fields{"id": ID(endpointOf(folder)), "provisioningStatus": "Success", "connectionString": sqlHost},
			}
			if f.hasSchemas(folder) {
				properties["defaultSchema"] = "dbo"
			}
			lakehouse["properties"] = properties
			if lakehouse["type"] == "Lakehouse" {
				lakehouses = append(lakehouses, lakehouse)
			}
		}
		return lakehouses
	})
	f.list(inWorkspace+"/items/{item}/shortcuts", f.shortcuts)
}

func (f *Fabric) shortcuts(folder string) (shortcuts []fields) {
	names := slices.Clone(f.setup.Shortcuts)
	_ = fs.WalkDir(os.DirFS(filepath.Join(f.dir, Workspace)), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			names = append(names, name)
		}
		return nil
	})
	for _, name := range names {
		if inside, ok := strings.CutPrefix(name, folder); ok {
			shortcuts = append(shortcuts, fields{"path": path.Dir(inside), "name": path.Base(inside), "target": fields{"type": "AdlsGen2"}})
		}
	}
	return shortcuts
}
