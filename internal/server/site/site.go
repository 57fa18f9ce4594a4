// Package site is the service's face on HTTP: a dashboard, a JSON API, metrics and a health probe.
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

// Service is what the site needs of one beside its state.
type Service interface {
	Activity() server.Activity
	Request()
}

type site struct {
	service Service
	store   *state.Store
	pages   pages
}

// New gives the handler of all routes. With an empty token it is fit only for loopback. Pages show times in the zone.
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
	_ = report.WriteJSON(w, body) // The client has gone.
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

// health says nothing of the tables: restarting the service would not cure them.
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

// Stretch is a part of a list.
type Stretch struct {
	Limit  int `json:"-"`
	Offset int `json:"-"`
	// NextOffset is null at the end of the list.
	NextOffset *int `json:"next_offset"`
}

func stretchOf[T any](r *http.Request, list func(limit, offset int) ([]T, error)) ([]T, Stretch, error) {
	stretch, query := Stretch{Limit: defaultLimit}, r.URL.Query()
	var err error
	if query.Has("limit") {
		if stretch.Limit, err = strconv.Atoi(query.Get("limit")); err != nil || stretch.Limit < 1 || stretch.Limit > maxLimit {
			return nil, stretch, badRequest{fmt.Errorf("limit must be a whole number from 1 to %d", maxLimit)}
		}
	}
	if query.Has("offset") {
		if stretch.Offset, err = strconv.Atoi(query.Get("offset")); err != nil || stretch.Offset < 0 {
			return nil, stretch, badRequest{errors.New("offset must be a whole number, and not negative")}
		}
	}
	items, err := list(stretch.Limit+1, stretch.Offset)
	if len(items) > stretch.Limit {
		items, stretch.NextOffset = items[:stretch.Limit], new(stretch.Offset+stretch.Limit)
	}
	return items, stretch, err
}
