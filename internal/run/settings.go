package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/settings"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/web"
)

// SettingsOptions say what the sources cannot. A zero field is left to them.
type SettingsOptions struct {
	Uses                    []settings.Use
	Choices                 policy.Choices
	Runtime                 string
	PrivateLink, ManagedNet bool
	// Tables are those that the session writes.
	Tables []CheckedTable

	// presumed is the workload that a symptom implies, which says more than a log.
	presumed settings.Workload
}

// SettingsResult is the diagnosis of one session's configuration.
type SettingsResult struct {
	Findings  []finding.Finding `json:"findings"`
	Runtime   *string           `json:"runtime"`
	Effective []settings.Value  `json:"effective"`
	// Workload is nil if it is unknown. Profiles has one for each environment that it needs.
	Workload *settings.Workload `json:"workload"`
	Profiles []string           `json:"recommended_profiles"`
	// Changes would clear the warnings, and Applied says whether they were published.
	Changes []settings.Change `json:"changes"`
	Applied bool              `json:"applied"`
	Notes   []string          `json:"notes"`

	config *settings.Config
	// environment is nil unless one was read from Fabric.
	environment *liveEnvironment
}

// gathering is a configuration while its sources are read.
type gathering struct {
	settings.Config
	logs        []*eventlog.Application
	environment *liveEnvironment
	notes       []string
}

// Settings diagnoses the configuration that some sources make up together.
func (r Runner) Settings(ctx context.Context, access target.Access, sources []string, options SettingsOptions) (SettingsResult, error) {
	g, err := r.gatherSettings(ctx, access, sources)
	if err != nil {
		return SettingsResult{}, err
	}
	g.addLatestLog()
	return g.diagnose(options), nil
}

func (r Runner) gatherSettings(ctx context.Context, access target.Access, sources []string) (*gathering, error) {
	g := &gathering{notes: []string{}}
	for _, source := range sources {
		if err := r.gatherSource(ctx, access, source, g); err != nil {
			return nil, fmt.Errorf("%s: %w", web.Redact(source), err)
		}
	}
	return g, nil
}

// eventStart matches the first event of a log, bare or as Fabric's diagnostics wrap it.
var eventStart = regexp.MustCompile(`Event\\?"\s*:\s*\\?"(SparkListener|org\.apache\.spark)`)

// environmentFiles are where Git keeps an environment's parts.
var environmentFiles = []string{"Setting/Sparkcompute.yml", "Libraries/PublicLibraries/environment.yml"}

func (r Runner) gatherSource(ctx context.Context, access target.Access, source string, g *gathering) error {
	if workspace, name, live := fabricAddress(source); live {
		if found, err := g.readFabric(ctx, access, workspace, name); found || err != nil {
			return err
		}
	} else if strings.EqualFold(path.Ext(strings.TrimRight(source, `/\`)), ".Environment") {
		for i, file := range environmentFiles {
			text, err := readText(ctx, access, strings.TrimRight(source, `/\`)+"/"+file, settings.MaxFileSize)
			if err == nil {
				err = g.Read(file, string(text))
			}
			if err != nil && (i == 0 || !errors.Is(err, os.ErrNotExist) && !errors.Is(err, settings.ErrNoSettings)) {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		return nil
	} else if text, err := readText(ctx, access, source, settings.MaxFileSize); err == nil && !eventStart.Match(text) && bytes.IndexByte(text, 0) < 0 {
		return g.Read(source, string(text))
	} else if source == standardInput {
		return cmp.Or(err, errors.New("give an event log by its path"))
	}
	logs, errs := r.ReadEventLogs(ctx, access, []string{source})
	if len(errs) > 0 && errors.Is(errs[0].Error.Err, eventlog.ErrNoLog) {
		return fmt.Errorf("this is neither an event log nor a text of at most %s", finding.Size(settings.MaxFileSize))
	} else if len(errs) > 0 {
		return errs[0].Error.Err
	}
	g.logs = append(g.logs, logs...)
	return nil
}

// standardInput is the name that stands for it.
const standardInput = "-"

// readText reads a whole file from any store, as UTF-8.
func readText(ctx context.Context, access target.Access, location string, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("it is larger than %s", finding.Size(limit))
	var source io.Reader = os.Stdin
	if location != standardInput {
		store, name, err := access.Open(location)
		if err != nil {
			return nil, err
		}
		file, err := store.Open(ctx, name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if file.Size() > limit {
			return nil, tooLarge
		}
		content := make([]byte, file.Size())
		if n, err := file.ReadAt(content, 0); n < len(content) {
			return nil, err
		}
		source = bytes.NewReader(content)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), limit+1))
	if int64(len(text)) > limit {
		return nil, tooLarge
	}
	return text, err
}

func (g *gathering) addLatestLog() {
	if len(g.logs) == 0 {
		return
	}
	latest := slices.MaxFunc(g.logs, func(a, b *eventlog.Application) int { return cmp.Compare(a.Start, b.Start) })
	g.AddLog(latest.SparkVersion, latest.Properties, latest.Changed)
	if len(g.logs) > 1 {
		g.notes = append(g.notes, fmt.Sprintf("The settings are those of the latest of %d runs, %s.", len(g.logs), latest.ID))
	}
	for _, why := range latest.Partial {
		g.notes = append(g.notes, "The log is partial: "+why)
	}
}

func (g *gathering) diagnose(options SettingsOptions) SettingsResult {
	g.Runtime, g.SKU = cmp.Or(options.Runtime, g.Runtime), cmp.Or(string(options.Choices.SKU), g.SKU)
	g.PrivateLink, g.ManagedNet = g.PrivateLink || options.PrivateLink, g.ManagedNet || options.ManagedNet
	for _, table := range options.Tables {
		if table.Error == nil {
			g.Tables = append(g.Tables, settings.Table{
				Name: table.Name, Properties: table.Profile.Properties, DirectLake: table.Profile.Choices.Consumer == policy.DirectLake,
				Busy:       table.Profile.Writes.All.Active,
				TinyWrites: slices.ContainsFunc(table.Findings, func(found finding.Finding) bool { return found.Check == "tiny-writes" }),
			})
		}
	}
	result := SettingsResult{Runtime: known(g.Runtime), config: &g.Config, environment: g.environment}
	for _, workload := range []settings.Workload{options.stated(), settings.WorkloadOfTables(g.Tables), options.presumed, workloadOf(g.logs)} {
		if len(workload.Uses) > 0 {
			g.Workload, result.Workload = workload, &workload
			break
		}
	}
	result.Findings, result.Effective, result.Profiles = settings.Diagnose(&g.Config), g.Effective(), g.Workload.Profiles()
	result.Changes = settings.Changes(&g.Config, nil)
	result.Notes = append(append(g.notes, g.Notes()...), settings.Start(result.Findings))
	return result
}

func (o SettingsOptions) stated() settings.Workload {
	workload := settings.Workload{Basis: settings.Stated}
	for _, use := range settings.Uses {
		if slices.Contains(o.Uses, use) || string(use) == string(o.Choices.Consumer) || use == settings.Writes && o.Choices.Layer == policy.Bronze {
			workload.Uses = append(workload.Uses, use)
		}
	}
	return workload
}

func workloadOf(logs []*eventlog.Application) settings.Workload {
	var writing, reading float64
	for _, log := range logs {
		writes := map[*eventlog.Query]bool{}
		for _, query := range log.Queries {
			writes[query.Root] = writes[query.Root] || len(query.Writes) > 0 ||
				slices.ContainsFunc(query.Stages, func(stage *eventlog.Stage) bool { return stage.OutputBytes > 0 })
		}
		for _, stage := range log.Stages {
			switch query := stage.Job.Query; {
			case query == nil || query.Internal || query.Root.Maintenance || stage.Job.WarmUp():
			case writes[query.Root]:
				writing += stage.TaskTime.Seconds()
			default:
				reading += stage.TaskTime.Seconds()
			}
		}
	}
	return settings.WorkloadOfLog(writing, reading)
}
