// Package settingsdiag loads a Spark session's configuration from files, event logs and Fabric, runs the checks of
// package settings on it, and publishes the changes to a Fabric environment.
package settingsdiag

import (
	"cmp"
	"context"
	"slices"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/health"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/settings"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/target"
)

// Options hold what the user knows beyond the sources. A zero field is taken from the sources.
type Options struct {
	Uses                    []settings.Use
	Choices                 policy.Choices
	Runtime                 string
	PrivateLink, ManagedNet bool
	// Tables are the tables that the session writes.
	Tables []run.CheckedTable
	// Presumed is the workload that a symptom implies. It ranks below Uses and Tables, and above an event log.
	Presumed settings.Workload
}

// Result is the diagnosis of one session's configuration.
type Result struct {
	Findings  []finding.Finding `json:"findings"`
	Runtime   *string           `json:"runtime"`
	Effective []settings.Value  `json:"effective"`
	// Workload is nil if it is unknown.
	Workload *settings.Workload `json:"workload"`
	// Profiles has a resource profile for each environment that the workload needs.
	Profiles []string `json:"recommended_profiles"`
	// Changes would clear the warnings, and Applied says whether they were published.
	Changes []settings.Change `json:"changes"`
	Applied bool              `json:"applied"`
	Notes   []string          `json:"notes"`

	config *settings.Config
	// environment is nil unless one was read from Fabric.
	environment *environment
}

// Diagnose returns the diagnosis of the configuration that some sources make up together.
func Diagnose(ctx context.Context, progress progress.Display, access target.Access, locations []string, options Options) (Result, error) {
	session, err := Load(ctx, progress, access, locations)
	if err != nil {
		return Result{}, err
	}
	session.UseLatestLog()
	return session.Diagnose(options), nil
}

// Diagnose completes the configuration from the options, and returns its diagnosis.
func (s *Session) Diagnose(options Options) Result {
	config := &s.config
	config.Runtime = cmp.Or(options.Runtime, config.Runtime)
	config.SKU = cmp.Or(string(options.Choices.SKU), config.SKU)
	config.PrivateLink = config.PrivateLink || options.PrivateLink
	config.ManagedNet = config.ManagedNet || options.ManagedNet
	for _, table := range options.Tables {
		if table.Error == nil {
			config.Tables = append(config.Tables, writtenTable(table))
		}
	}

	result := Result{Runtime: run.NilIfEmpty(config.Runtime), config: config, environment: s.environment}
	bestFirst := []settings.Workload{
		options.statedWorkload(), settings.WorkloadOfTables(config.Tables), options.Presumed, workloadOfLogs(s.Logs),
	}
	for _, workload := range bestFirst {
		if len(workload.Uses) > 0 {
			config.Workload = workload
			result.Workload = &workload
			break
		}
	}
	result.Findings = settings.Diagnose(config)
	result.Effective = config.Effective()
	result.Profiles = config.Workload.Profiles()
	result.Changes = settings.Changes(config, nil)
	result.Notes = slices.Concat(s.Notes, config.Notes(), []string{config.StartNote()})
	return result
}

// Narrow replaces the changes with those that clear every finding of the named checks.
func (r *Result) Narrow(checks []string) { r.Changes = settings.Changes(r.config, checks) }

func writtenTable(table run.CheckedTable) settings.Table {
	return settings.Table{
		Name:       table.Name,
		Properties: table.Profile.Properties,
		DirectLake: table.Profile.Choices.Consumer == policy.DirectLake,
		Busy:       table.Profile.Writes.All.Active,
		TinyWrites: slices.ContainsFunc(table.Findings, health.TinyWrites.Made),
	}
}

// statedWorkload returns the uses that the user named, or implied by a consumer or a layer.
func (o Options) statedWorkload() settings.Workload {
	workload := settings.Workload{Basis: settings.Stated}
	for _, use := range settings.Uses {
		implied := string(use) == string(o.Choices.Consumer) || use == settings.Writes && o.Choices.Layer == policy.Bronze
		if implied || slices.Contains(o.Uses, use) {
			workload.Uses = append(workload.Uses, use)
		}
	}
	return workload
}

// workloadOfLogs returns the workload that follows from the task time of queries that write and of those that only read.
func workloadOfLogs(logs []*eventlog.Application) settings.Workload {
	hasOutput := func(stage *eventlog.Stage) bool { return stage.OutputBytes > 0 }
	var writing, reading float64
	for _, log := range logs {
		writes := map[*eventlog.Query]bool{}
		for _, query := range log.Queries {
			if len(query.Writes) > 0 || slices.ContainsFunc(query.Stages, hasOutput) {
				writes[query.Root] = true
			}
		}
		for _, stage := range log.Stages {
			query := stage.Job.Query
			if query == nil || query.Internal || query.Root.Maintenance || stage.Job.WarmUp() {
				continue
			}
			if writes[query.Root] {
				writing += stage.TaskTime.Seconds()
			} else {
				reading += stage.TaskTime.Seconds()
			}
		}
	}
	return settings.WorkloadOfLog(writing, reading)
}
