package site

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/laketune/laketune/internal/server"
	"github.com/laketune/laketune/internal/server/state"
	"github.com/laketune/laketune/internal/version"
)

type status struct {
	Version string `json:"version"`
	server.Activity
	// LastRun is the latest finished run, or nil.
	LastRun        *state.Run       `json:"last_run"`
	Tables         map[string]int64 `json:"tables"`
	Findings       map[string]int64 `json:"findings"`
	Totals         state.Totals     `json:"totals"`
	JobsInFlight   int              `json:"jobs_in_flight"`
	WebhookBacklog int              `json:"webhook_backlog"`
}

func (s *site) status(*http.Request) (status, error) {
	now := status{Version: version.Number, Activity: s.service.Activity()} // Read first, so that if the service is idle its last run is already stored.
	runs, runsErr := s.store.Runs(2, 0)
	census, censusErr := s.store.Census()
	totals, totalsErr := s.store.Totals()
	jobs, jobsErr := s.store.Jobs()
	notices, noticesErr := s.store.Notices()
	now.Tables = census.Tables
	now.Findings = census.Findings
	now.Totals = totals
	now.WebhookBacklog = len(notices)
	for i := range runs {
		if now.LastRun == nil && runs[i].Status != state.Running {
			now.LastRun = &runs[i]
		}
	}
	for _, job := range jobs {
		if !job.Ticket.Over {
			now.JobsInFlight++
		}
	}
	return now, errors.Join(runsErr, censusErr, totalsErr, jobsErr, noticesErr)
}

// request queues a run. It rejects any parameters, since ignoring one could run more than the caller intended.
func (s *site) request(r *http.Request) (status, error) {
	if body, _ := io.ReadAll(io.LimitReader(r.Body, 16)); r.URL.RawQuery != "" || !slices.Contains([]string{"", "{}"}, string(bytes.TrimSpace(body))) {
		return status{}, badRequest{errors.New("a run takes no parameters: send no query, and no body or {}")}
	}
	s.service.Request()
	return s.status(r)
}

type tableList struct {
	Tables []state.Table `json:"tables"`
	Paging
}

func (s *site) tables(r *http.Request) (list tableList, err error) {
	list.Tables, list.Paging, err = paginate(r, s.store.Tables)
	return list, err
}

type tableDetail struct {
	state.Table
	Trend []state.Sample `json:"trend"`
	Steps []state.Step   `json:"steps"`
}

const stepsOfTable = 100

func (s *site) table(r *http.Request) (detail tableDetail, err error) {
	detail.Table, err = s.store.Table(r.PathValue("id"))
	if err == nil {
		detail.Trend, err = s.store.Trend(detail.ID)
	}
	if err == nil {
		detail.Steps, err = s.store.StepsOfTable(detail.ID, stepsOfTable)
	}
	return detail, err
}

type runList struct {
	Runs []state.Run `json:"runs"`
	Paging
}

func (s *site) runs(r *http.Request) (list runList, err error) {
	list.Runs, list.Paging, err = paginate(r, s.store.Runs)
	return list, err
}

type runDetail struct {
	state.Run
	Steps []state.Step `json:"steps"`
}

func (s *site) run(r *http.Request) (detail runDetail, err error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return detail, state.ErrNotFound
	}
	detail.Run, err = s.store.Run(id)
	if err == nil {
		detail.Steps, err = s.store.StepsOfRun(id)
	}
	return detail, err
}
