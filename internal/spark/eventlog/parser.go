package eventlog

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/laketune/laketune/internal/delta/jsonscan"
	"github.com/laketune/laketune/internal/finding"
)

type scanner = jsonscan.Scanner

type stageKey struct{ id, attempt int64 }

// parser folds the events of one application.
type parser struct {
	app       *Application
	jobs      map[int64]*Job // that are running
	jobOf     map[int64]*Job // by stage
	stages    map[stageKey]*Stage
	queries   map[int64]*Query
	executors map[string]*Executor
	streams   map[string]*Stream
	texts     map[string]string
}

func newParser(id string) *parser {
	return &parser{
		app:  &Application{ID: id, Properties: map[string]string{}, Changed: map[string]string{}},
		jobs: map[int64]*Job{}, jobOf: map[int64]*Job{}, stages: map[stageKey]*Stage{}, queries: map[int64]*Query{},
		executors: map[string]*Executor{}, streams: map[string]*Stream{}, texts: map[string]string{},
	}
}

// A handler reads an event and gives the change that it makes, which is applied only if the whole line is sound.
type handler func(*parser, *scanner) (apply func())

func handlerFor(event []byte) handler {
	switch string(event[bytes.LastIndexAny(event, ".$")+1:]) {
	case "SparkListenerLogStart", "SparkListenerApplicationStart", "SparkListenerEnvironmentUpdate":
		return (*parser).header
	case "SparkListenerApplicationEnd":
		return (*parser).applicationEnd
	case "SparkListenerExecutorAdded", "SparkListenerExecutorRemoved":
		return (*parser).executor
	case "SparkListenerStageExecutorMetrics":
		return (*parser).executorMetrics
	case "SparkListenerJobStart":
		return (*parser).jobStart
	case "SparkListenerJobEnd":
		return (*parser).jobEnd
	case "SparkListenerStageSubmitted", "SparkListenerStageCompleted":
		return (*parser).stageInfo
	case "SparkListenerSQLExecutionStart", "SparkListenerSQLAdaptiveExecutionUpdate":
		return (*parser).queryPlan
	case "SparkListenerDriverAccumUpdates":
		return (*parser).driverMetrics
	case "SparkListenerSQLExecutionEnd":
		return (*parser).queryEnd
	case "GlutenPlanFallbackEvent":
		return (*parser).fallback
	case "QueryProgressEvent":
		return (*parser).progress
	}
	return nil
}

func (p *parser) event(name, line []byte) (sound bool) {
	if string(name) == "SparkListenerTaskEnd" {
		return p.taskEnd(line)
	}
	handle := handlerFor(name)
	if handle == nil {
		return true
	}
	s := jsonscan.NewDeep(line, maxNesting)
	apply := handle(p, &s)
	if sound = s.Err() == nil && !s.More(); sound {
		apply()
	}
	return sound
}

// maxText bounds each name that is kept.
const maxText = 1024

// text keeps one copy of a name that many events repeat.
func (p *parser) text(name []byte) string {
	name = name[:min(len(name), maxText)]
	kept, ok := p.texts[string(name)]
	if !ok {
		kept = string(name)
		p.texts[kept] = kept
	}
	return kept
}

// maxAmount leaves room to sum figures.
const maxAmount = 1 << 52

// amount reads a figure that cannot be negative.
func amount(s *scanner) int64 { return min(max(s.Int(), 0), maxAmount) }

// number reads one that may be spelled as a string, or gives -1.
func number(s *scanner) int64 {
	value, err := strconv.ParseInt(string(s.Loose()), 10, 64)
	if err != nil {
		return -1
	}
	return value
}

func (p *parser) saw(time Millis) { p.app.End = max(p.app.End, time) }

func (p *parser) header(s *scanner) func() {
	read := Application{Properties: map[string]string{}}
	for name := range s.Fields {
		switch string(name) {
		case "Spark Version":
			read.SparkVersion = p.text(s.Text())
		case "App Name":
			read.Name = p.text(s.Text())
		case "App ID":
			read.ID = p.text(s.Text())
		case "App Attempt ID":
			read.Attempt = p.text(s.Loose())
		case "Timestamp":
			read.Start = Millis(amount(s))
		case "Spark Properties":
			for key := range s.Fields {
				read.Properties[string(key)] = string(s.Loose())
			}
		}
	}
	return func() {
		app := p.app
		app.ID, app.Attempt, app.Name = cmp.Or(read.ID, app.ID), cmp.Or(read.Attempt, app.Attempt), cmp.Or(read.Name, app.Name)
		app.SparkVersion = cmp.Or(app.SparkVersion, read.SparkVersion)
		app.Cover(read.Interval)
		maps.Copy(app.Properties, read.Properties)
	}
}

func (p *parser) applicationEnd(s *scanner) func() {
	var end Millis
	for name := range s.Fields {
		if string(name) == "Timestamp" {
			end = Millis(amount(s))
		}
	}
	return func() {
		p.app.Ended = true
		p.saw(end)
	}
}

func (p *parser) executor(s *scanner) func() {
	var read Executor
	added := false
	for name := range s.Fields {
		switch string(name) {
		case "Executor ID":
			read.ID = p.text(s.Loose())
		case "Timestamp":
			read.Start = Millis(amount(s))
		case "Removed Reason":
			read.Loss = lossCause(s.Text())
		case "Executor Info":
			for name := range s.Fields {
				if added = true; string(name) == "Total Cores" {
					read.Cores = amount(s)
				}
			}
		}
	}
	return func() {
		p.saw(read.Start)
		if known := p.executors[read.ID]; added && (known == nil || known.End > 0) {
			p.executors[read.ID], p.app.Executors = &read, append(p.app.Executors, &read)
		} else if !added && known != nil && known.End == 0 {
			known.End, known.Loss = read.Start, read.Loss
		}
	}
}

func heapIn(s *scanner) (heap int64) {
	for name := range s.Fields {
		if string(name) == "JVMHeapMemory" {
			heap = amount(s)
		}
	}
	return heap
}

func (p *parser) executorMetrics(s *scanner) func() {
	peak, heap := &p.app.ExecutorHeap, int64(0)
	for name := range s.Fields {
		if string(name) == "Executor Metrics" {
			heap = heapIn(s)
		} else if string(name) == "Executor ID" && string(s.Loose()) == "driver" {
			peak = &p.app.DriverHeap
		}
	}
	return func() { *peak = max(*peak, heap) }
}

// finish ends what the log left open.
func (p *parser) finish(location string, partial []string) *Application {
	app := p.app
	app.Location, app.ID = location, cmp.Or(app.ID, app.Properties["spark.app.id"], path.Base(location))
	app.Partial = slices.Clone(partial)
	var missing int64
	for _, stage := range app.Stages {
		stage.settle()
		stage.Start, stage.End = cmp.Or(stage.Start, stage.Active.Start), cmp.Or(stage.End, app.End)
		app.Totals.add(&stage.Totals)
		app.Cover(stage.Interval)
		if stage.Completed && !stage.Failed && stage.Attempt == 0 {
			missing += max(stage.Planned-stage.Succeeded(), 0)
		}
	}
	for _, job := range app.Jobs {
		job.End = cmp.Or(job.End, app.End)
		app.Cover(job.Interval)
	}
	for _, executor := range app.Executors {
		executor.End = cmp.Or(executor.End, app.End)
	}
	p.finishQueries()
	if app.Start = cmp.Or(app.Start, app.End); missing > 0 {
		app.Partial = append(app.Partial, "the log lacks "+finding.Count(missing, "task")+" of finished stages")
	}
	if !app.Ended {
		app.Partial = append(app.Partial, "the application has no end: it is still running, its driver died, or the log is cut")
	}
	return app
}
