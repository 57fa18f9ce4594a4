// Package site serves the HTTP interface of the service: a dashboard, a JSON API, metrics and a health probe.
package site

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/server"
	"github.com/laketune/laketune/internal/server/state"
)

// Service is the part of server.Service that the site uses.
type Service interface {
	Activity() server.Activity
	Request()
}

type site struct {
	service Service
	store   *state.Store
	pages   pages
}

// New returns the handler for all routes. With an empty token it must be served only on loopback. Pages show times in
// zone.
func New(service Service, store *state.Store, token string, zone *time.Location) http.Handler {
	s := &site{service, store, newPages(zone)}
	routes := http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /api/v1/status":      api(http.StatusOK, s.status),
		"GET /api/v1/tables":      api(http.StatusOK, s.tables),
		"GET /api/v1/tables/{id}": api(http.StatusOK, s.table),
		"GET /api/v1/runs":        api(http.StatusOK, s.runs),
		"GET /api/v1/runs/{id}":   api(http.StatusOK, s.run),
		"POST /api/v1/runs":       api(http.StatusAccepted, s.request),
		"GET /metrics":            s.metrics,
		"GET " + healthPath:       s.health,

		"GET /{$}":         page(s, "overview.html", s.overview),
		"GET /tables/{id}": page(s, "table.html", s.table),
		"GET /runs":        page(s, "runs.html", s.runs),
		"GET /runs/{id}":   page(s, "run.html", s.run),
		"POST /runs":       s.requestByForm,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); errors.Is(err, state.ErrNotFound) {
				fail(w, r, http.StatusNotFound, "no such table or run is kept")
			} else if errors.As(err, new(badRequest)) {
				fail(w, r, http.StatusBadRequest, err.Error())
			} else if err != nil {
				fail(w, r, http.StatusInternalServerError, err.Error())
			}
		})
	}
	return guard(token, routes)
}

type badRequest struct{ error }

func fail(w http.ResponseWriter, r *http.Request, status int, message string) {
	if strings.HasPrefix(r.URL.Path, "/api/") {
		writeJSON(w, status, map[string]string{"error": message})
	} else {
		http.Error(w, message, status)
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = report.WriteJSON(w, body) // An error means that the client has disconnected.
}

func api[Body any](status int, read func(*http.Request) (Body, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := read(r)
		if err == nil {
			writeJSON(w, status, body)
		}
		return err
	}
}

const healthPath = "/healthz"

// health reports whether the state is readable. It ignores the tables' health, which a restart would not improve.
func (s *site) health(w http.ResponseWriter, _ *http.Request) error {
	if _, err := s.store.Totals(); err != nil {
		http.Error(w, "the state cannot be read", http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "ok")
	}
	return nil
}

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Paging describes one page of a list.
type Paging struct {
	Limit  int `json:"-"`
	Offset int `json:"-"`
	// NextOffset is null at the end of the list.
	NextOffset *int `json:"next_offset"`
}

func paginate[T any](r *http.Request, list func(limit, offset int) ([]T, error)) ([]T, Paging, error) {
	paging := Paging{Limit: defaultLimit}
	query := r.URL.Query()
	var err error
	if query.Has("limit") {
		paging.Limit, err = strconv.Atoi(query.Get("limit"))
		if err != nil || paging.Limit < 1 || paging.Limit > maxLimit {
			return nil, paging, badRequest{fmt.Errorf("limit must be a whole number from 1 to %d", maxLimit)}
		}
	}
	if query.Has("offset") {
		paging.Offset, err = strconv.Atoi(query.Get("offset"))
		if err != nil || paging.Offset < 0 {
			return nil, paging, badRequest{errors.New("offset must be a whole number, and not negative")}
		}
	}
	items, err := list(paging.Limit+1, paging.Offset)
	if len(items) > paging.Limit {
		items = items[:paging.Limit]
		paging.NextOffset = new(paging.Offset + paging.Limit)
	}
	return items, paging, err
}
