// Package onelaketest is a fake OneLake, following Microsoft's documentation, in front of any Blob API server.
package onelaketest

import (
	"encoding/json"
	"encoding/xml"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Every bearer token or SAS has full access, except these tokens.
const (
	ExpiredToken = "expired"
	ReaderToken  = "reader"
)

// Front adds authentication, the DFS calls and shortcuts to a Blob server whose containers are the workspaces. Each
// symbolic link under the links folder is a shortcut with the same path. As in OneLake, a write through a shortcut
// changes its target.
func Front(blobs http.Handler, links string) http.Handler { return front{blobs, links} }

type front struct {
	blobs http.Handler
	links string
}

func (f front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	name := path.Clean(r.URL.Path)
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	changes := r.Method != http.MethodGet && r.Method != http.MethodHead
	switch {
	case token == ExpiredToken || token == "" && !query.Has("sig"):
		fail(w, http.StatusUnauthorized, "Unauthorized")
	case token == ReaderToken && changes:
		fail(w, http.StatusForbidden, "Forbidden")
	case query.Get("comp") == "batch" || query.Has("startFrom") || changes && strings.Count(name, "/") < 4:
		fail(w, http.StatusBadRequest, "OperationNotAllowedOnThePath")
	case query.Get("resource") == "filesystem":
		f.list(w, r, path.Join(name, query.Get("directory")))
	case r.Method == http.MethodHead && f.targetOf(name) != "":
		w.Header().Set("x-ms-onelake-shortcut-path", "true")
	default:
		inner := r.Clone(r.Context())
		query.Del("recursive")
		query.Del("sig")
		inner.Header.Del("Authorization")
		inner.URL = &url.URL{Path: f.follow(name), RawQuery: query.Encode()}
		f.blobs.ServeHTTP(w, inner)
	}
}

// targetOf returns a shortcut's target, or "" if name is not a shortcut.
func (f front) targetOf(name string) string {
	target, err := os.Readlink(filepath.Join(f.links, name))
	if err != nil {
		return ""
	}
	if !filepath.IsAbs(target) {
		return path.Join(path.Dir(name), filepath.ToSlash(target))
	}
	if inside, ok := strings.CutPrefix(target, f.links); ok {
		return filepath.ToSlash(inside)
	}
	return name // The file system follows it.
}

func (f front) follow(name string) string {
	if name == "/" {
		return name
	}
	name = path.Join(f.follow(path.Dir(name)), path.Base(name))
	if target := f.targetOf(name); target != "" {
		return target
	}
	return name
}

func (f front) ask(r *http.Request, method string, to url.URL) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	f.blobs.ServeHTTP(answer, httptest.NewRequestWithContext(r.Context(), method, to.String(), nil))
	return answer
}

// list serves a DFS listing. Pages are short so that small tests exercise pagination.
func (f front) list(w http.ResponseWriter, r *http.Request, folder string) {
	target := f.follow(folder)
	asked := r.URL.Query()
	workspace, prefix, _ := strings.Cut(target[1:]+"/", "/")
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "prefix": {prefix}, "delimiter": {"/"}, "maxresults": {"20"}}
	if asked.Has("continuation") {
		query.Set("marker", asked.Get("continuation"))
	}
	answer := f.ask(r, http.MethodGet, url.URL{Path: "/" + workspace, RawQuery: query.Encode()})
	var page listing
	if answer.Code != http.StatusOK || xml.Unmarshal(answer.Body.Bytes(), &page) != nil {
		fail(w, http.StatusNotFound, "WorkspaceNotFound")
		return
	}
	paths := []map[string]string{}
	add := func(found listed, flags ...string) {
		entry := map[string]string{
			"name":         path.Join(asked.Get("directory"), path.Base(found.Name)),
			"lastModified": found.Modified, "contentLength": strconv.FormatInt(found.Size, 10),
		}
		for _, flag := range flags {
			entry[flag] = strconv.FormatBool(flag == "isDirectory" || asked.Get("getShortcutMetadata") == "true")
		}
		paths = append(paths, entry)
	}
	for _, found := range page.Files {
		add(found)
	}
	for _, found := range page.Folders {
		add(found, "isDirectory")
	}
	local, _ := os.ReadDir(filepath.Join(f.links, target))
	for _, link := range local {
		if link.Type() == fs.ModeSymlink && page.NextMarker == "" {
			add(listed{Name: link.Name()}, "isDirectory", "isShortcut")
		}
	}
	if len(paths) == 0 && prefix != "" && f.ask(r, http.MethodHead, url.URL{Path: target}).Code != http.StatusOK {
		fail(w, http.StatusNotFound, "PathNotFound")
		return
	}
	w.Header().Set("x-ms-continuation", page.NextMarker)
	_ = json.NewEncoder(w).Encode(map[string]any{"paths": paths})
}
