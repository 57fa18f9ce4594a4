// Package gcstest is a fake Google Cloud Storage bucket, with the parts of the JSON API that laketune uses.
package gcstest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// pageSize is small so that small tests exercise pagination.
const pageSize = 20

type stored struct {
	Name    string    `json:"name"`
	Size    int       `json:"size,string"`
	Updated time.Time `json:"updated"`
	content []byte
}

type bucket struct {
	objects  map[string]stored
	sessions []*stored
	now      func() time.Time
}

// New returns a handler that serves an empty in-memory bucket.
func New(name string, now func() time.Time) http.Handler {
	b := &bucket{objects: map[string]stored{}, now: now}
	objects := "/storage/v1/b/" + name + "/o"
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+objects, b.list)
	routes.HandleFunc(objects+"/{key}", b.object)
	routes.HandleFunc("POST /upload"+objects, b.upload)
	routes.HandleFunc("/session/{id}", b.resume)
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "The specified bucket does not exist.", http.StatusNotFound)
	})
	var mu sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		routes.ServeHTTP(w, r)
	})
}

func (b *bucket) list(w http.ResponseWriter, r *http.Request) {
	var page struct {
		Items    []stored `json:"items"`
		Prefixes []string `json:"prefixes"`
		Next     string   `json:"nextPageToken,omitempty"`
	}
	prefix := r.FormValue("prefix")
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		rest, under := strings.CutPrefix(key, prefix)
		first, _, nested := strings.Cut(rest, "/")
		nested = nested && r.FormValue("delimiter") == "/"
		switch folder := prefix + first + "/"; {
		case !under || key < cmp.Or(r.FormValue("pageToken"), r.FormValue("startOffset")):
		case nested && slices.Contains(page.Prefixes, folder):
		case len(page.Items)+len(page.Prefixes) == pageSize:
			page.Next = cmp.Or(page.Next, key)
		case nested:
			page.Prefixes = append(page.Prefixes, folder)
		default:
			page.Items = append(page.Items, b.objects[key])
		}
	}
	_ = json.NewEncoder(w).Encode(page)
}

func (b *bucket) object(w http.ResponseWriter, r *http.Request) {
	switch found, ok := b.objects[r.PathValue("key")]; {
	case !ok:
		http.Error(w, "No such object", http.StatusNotFound)
	case r.Method == http.MethodDelete:
		delete(b.objects, found.Name)
	default:
		http.ServeContent(w, r, "", found.Updated, bytes.NewReader(found.content))
	}
}

func (b *bucket) publish(name string, content []byte) {
	b.objects[name] = stored{name, len(content), b.now(), content}
}

func (b *bucket) upload(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	content, err := io.ReadAll(r.Body)
	switch _, exists := b.objects[query.Get("name")]; {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case exists && query.Get("ifGenerationMatch") == "0":
		w.WriteHeader(http.StatusPreconditionFailed)
	case query.Get("uploadType") == "resumable":
		w.Header().Set("Location", fmt.Sprintf("http://%s/session/%d", r.Host, len(b.sessions)))
		b.sessions = append(b.sessions, &stored{Name: query.Get("name")})
	default:
		b.publish(query.Get("name"), content)
	}
}

func (b *bucket) resume(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	session := b.sessions[id]
	var first, last int
	var size string
	_, _ = fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/%s", &first, &last, &size)
	switch content, err := io.ReadAll(r.Body); {
	case r.Method == http.MethodDelete:
		w.WriteHeader(499)
	case err != nil || first > len(session.content) || size == "*" && len(content)%(256<<10) != 0:
		w.WriteHeader(http.StatusBadRequest)
	case size == "*":
		session.content = append(session.content[:first], content...)
		w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", last))
		w.WriteHeader(http.StatusPermanentRedirect)
	default:
		b.publish(session.Name, append(session.content[:first], content...))
	}
}
