package site

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/server"
	"github.com/laketune/laketune/internal/server/state"
	"github.com/laketune/laketune/internal/units"
)

//go:embed page/*.html
var templates embed.FS

type pages struct{ *template.Template }

// newPages returns the dashboard's templates. They extend those of the reports, to share their style.
func newPages(zone *time.Location) pages {
	moment := func(at state.Time) string { return at.In(zone).Format("2006-01-02 15:04:05 MST") }
	return pages{template.Must(report.Templates().Funcs(template.FuncMap{
		"moment": moment, "took": took, "checkNames": checkNames, "badness": badness, "change": change,
		"healths":    func() []string { return state.Healths },
		"deref":      func(text *string) string { return report.Safe(*text) },
		"filesTrend": func(samples []state.Sample) trend { return trendOf(samples, files, zone) },
		"sizeTrend":  func(samples []state.Sample) trend { return trendOf(samples, size, zone) },
	}).ParseFS(templates, "page/*.html"))}
}

func took(run state.Run) string {
	if run.FinishedAt.IsZero() {
		return "–"
	}
	if span := run.FinishedAt.Sub(run.StartedAt.Time); span >= time.Second {
		return units.Span(span)
	}
	return "under a second"
}

func change(before, after string) string {
	if before == after {
		return after
	}
	return before + " → " + after
}

func checkNames(findings []state.Finding) string {
	var names []string
	for _, found := range findings {
		if !slices.Contains(names, found.Check) {
			names = append(names, found.Check)
		}
	}
	return strings.Join(names, ", ")
}

// view is the data passed to a page's template.
type view struct {
	Activity server.Activity
	Body     any
}

func page[Body any](s *site, name string, read func(*http.Request) (Body, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		activity := s.service.Activity()
		body, err := read(r)
		var text bytes.Buffer
		if err == nil {
			err = s.pages.ExecuteTemplate(&text, name, view{activity, body})
		}
		if err != nil {
			return err
		}
		if r.URL.Path == "/" && (activity.Running || activity.Queued) {
			w.Header().Set("Refresh", "3")
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = text.WriteTo(w) // An error means that the client has disconnected.
		return nil
	}
}

func (s *site) requestByForm(w http.ResponseWriter, r *http.Request) error {
	s.service.Request()
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

type overview struct {
	Status status
	tableList
	Trends map[string][]state.Sample
	Runs   []state.Run
}

const runsOnOverview = 5

func (s *site) overview(r *http.Request) (all overview, err error) {
	all.Trends = map[string][]state.Sample{}
	all.Status, err = s.status(r)
	if err == nil {
		all.tableList, err = s.tables(r)
	}
	for i := 0; err == nil && i < len(all.Tables); i++ {
		all.Trends[all.Tables[i].ID], err = s.store.Trend(all.Tables[i].ID)
	}
	if err == nil {
		all.Runs, err = s.store.Runs(runsOnOverview, 0)
	}
	return all, err
}
