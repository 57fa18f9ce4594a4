package eventlog

import (
	"bytes"
	"slices"

	"github.com/laketune/laketune/internal/delta/jsonscan"
)

// maxFailures bounds the causes that one stage tells apart.
const maxFailures = 16

type taskEvent struct {
	stage stageKey
	Interval
	Totals
	memory, heap int64
	cause        Cause
	class        []byte
}

// withoutAccumulables cuts out the bulk of most logs. The end of the stage repeats their sums.
func (p *parser) withoutAccumulables(line []byte) []byte {
	from := bytes.Index(line, []byte(`,"Accumulables":[`))
	if from < 0 {
		return line
	}
	// It is the last field of the task's information, and no string can hold these quotes.
	length := bytes.Index(line[from:], []byte(`]},"Task `))
	if length < 0 {
		return line
	}
	p.trimmed = append(append(p.trimmed[:0], line[:from]...), line[from+length+1:]...)
	return p.trimmed
}

func (p *parser) taskEnd(line []byte) (sound bool) {
	var task taskEvent
	if !task.read(p.withoutAccumulables(line)) || task.Start == 0 || task.End == 0 {
		if task = (taskEvent{}); !task.read(line) {
			return false
		}
	}
	if task.Tasks = 1; task.Start > 0 {
		task.TaskTime = task.Length()
	}
	p.saw(task.End)
	p.app.ExecutorHeap = max(p.app.ExecutorHeap, task.heap)
	stage := p.stage(task.stage)
	stage.add(&task.Totals)
	stage.Active.Cover(task.Interval)
	stage.TaskMemory, stage.TaskSpill = max(stage.TaskMemory, task.memory), max(stage.TaskSpill, task.MemorySpilled)
	if task.DiskSpilled > 0 {
		stage.Spilling++
	}
	switch {
	case task.cause != 0:
		stage.fail(Failure{task.cause, p.text(task.class), 1, task.TaskTime})
	case task.FailedTasks+task.KilledTasks == 0 && stage.sample != nil:
		done := Task{task.TaskTime, task.InputBytes + task.ShuffleReadBytes, task.InputRecords + task.ShuffleReadRecords}
		if stage.sample.add(done); done.Duration >= stage.Slowest.Duration {
			stage.Slowest = done
		}
	}
	return true
}

func (s *Stage) fail(failure Failure) {
	if len(s.Failures) >= maxFailures {
		failure.Class = ""
	}
	if at := slices.IndexFunc(s.Failures, func(f Failure) bool { return f.Cause == failure.Cause && f.Class == failure.Class }); at >= 0 {
		s.Failures[at].Tasks++
		s.Failures[at].Lost += failure.Lost
	} else {
		s.Failures = append(s.Failures, failure)
	}
}

func (t *taskEvent) read(line []byte) (sound bool) {
	s := jsonscan.New(line)
	for name := range s.Fields {
		switch string(name) {
		case "Stage ID":
			t.stage.id = s.Int()
		case "Stage Attempt ID":
			t.stage.attempt = s.Int()
		case "Task End Reason":
			t.readReason(&s)
		case "Task Info":
			for name := range s.Fields {
				switch string(name) {
				case "Launch Time":
					t.Start = Millis(amount(&s))
				case "Finish Time":
					t.End = Millis(amount(&s))
				}
			}
		case "Task Executor Metrics":
			t.heap = heapIn(&s)
		case "Task Metrics":
			t.readMetrics(&s)
		}
	}
	return s.Err() == nil && !s.More()
}

func (t *taskEvent) readReason(s *scanner) {
	var reason, trace, loss []byte
	for name := range s.Fields {
		switch string(name) {
		case "Reason":
			reason = s.Escaped()
		case "Class Name":
			t.class = s.Text()
		case "Full Stack Trace":
			trace = s.Escaped()
		case "Loss Reason":
			loss = s.Text()
		}
	}
	switch string(reason) {
	case "Success":
		return
	case "TaskKilled", "TaskCommitDenied":
		t.KilledTasks = 1
		return
	case "ExecutorLostFailure":
		t.cause = lossCause(loss)
	case "FetchFailed", "Resubmitted":
		t.cause = LostOutput
	default:
		t.cause = exceptionCause(t.class, trace)
	}
	t.FailedTasks = 1
}

// readMetrics also reads the groups within the metrics, whose fields all have different names.
func (t *taskEvent) readMetrics(s *scanner) {
	for name := range s.Fields {
		switch string(name) {
		case "Shuffle Read Metrics", "Shuffle Write Metrics", "Input Metrics", "Output Metrics":
			t.readMetrics(s)
		case "Executor Run Time":
			t.RunTime = Millis(amount(s))
		case "Executor CPU Time":
			t.CPUTime = Nanos(amount(s))
		case "JVM GC Time":
			t.GCTime = Millis(amount(s))
		case "Peak Execution Memory":
			t.memory = amount(s)
		case "Memory Bytes Spilled":
			t.MemorySpilled = amount(s)
		case "Disk Bytes Spilled":
			t.DiskSpilled = amount(s)
		case "Fetch Wait Time":
			t.FetchWait = Millis(amount(s))
		case "Remote Bytes Read", "Local Bytes Read":
			t.ShuffleReadBytes += amount(s)
		case "Total Records Read":
			t.ShuffleReadRecords = amount(s)
		case "Shuffle Bytes Written":
			t.ShuffleWriteBytes = amount(s)
		case "Shuffle Write Time":
			t.ShuffleWriteTime = Nanos(amount(s))
		case "Shuffle Records Written":
			t.ShuffleWriteRecords = amount(s)
		case "Bytes Read":
			t.InputBytes = amount(s)
		case "Records Read":
			t.InputRecords = amount(s)
		case "Bytes Written":
			t.OutputBytes = amount(s)
		case "Records Written":
			t.OutputRecords = amount(s)
		}
	}
}
