package eventlog

import "cmp"

func (p *parser) jobStart(s *scanner) func() {
	job, query := &Job{}, int64(-1)
	var stages []int64
	for name := range s.Fields {
		switch string(name) {
		case "Job ID":
			job.ID = s.Int()
		case "Submission Time":
			job.Start = Millis(amount(s))
		case "Stage IDs":
			for range s.Elements {
				stages = append(stages, s.Int())
			}
		case "Properties":
			for key := range s.Fields {
				switch string(key) {
				case "spark.sql.execution.id":
					query = number(s)
				case "spark.jobGroup.id":
					job.Group = p.text(s.Loose())
				case "sql.streaming.queryId":
					job.Streaming = true
				}
			}
		}
	}
	return func() {
		p.saw(job.Start)
		p.jobs[job.ID], p.app.Jobs = job, append(p.app.Jobs, job)
		if query >= 0 {
			job.Query = p.query(query)
		}
		for _, stage := range stages {
			p.jobOf[stage] = job
		}
	}
}

func (p *parser) jobEnd(s *scanner) func() {
	var read Job
	for name := range s.Fields {
		switch string(name) {
		case "Job ID":
			read.ID = s.Int()
		case "Completion Time":
			read.End = Millis(amount(s))
		case "Job Result":
			for name := range s.Fields {
				if string(name) == "Exception" {
					read.Failure = jobFailure(s)
				}
			}
		}
	}
	return func() {
		if p.saw(read.End); p.jobs[read.ID] != nil {
			p.jobs[read.ID].End, p.jobs[read.ID].Failure = cmp.Or(read.End, p.app.End), read.Failure
			delete(p.jobs, read.ID)
		}
	}
}

func jobFailure(s *scanner) Cause {
	cause := Exception
	for name := range s.Fields {
		if string(name) == "Message" {
			cause = driverCause(s.Escaped())
		}
	}
	return cause
}

func (p *parser) stage(key stageKey) *Stage {
	stage := p.stages[key]
	if stage == nil {
		stage = &Stage{ID: key.id, Attempt: key.attempt, Job: cmp.Or(p.jobOf[key.id], &Job{ID: -1}), sample: &sample{}}
		p.stages[key], p.app.Stages = stage, append(p.app.Stages, stage)
	}
	return stage
}

// stageMetric is an operator's metric, as the end of a stage gives it: summed over all tasks so far.
type stageMetric struct {
	id, value int64
	commit    bool
}

func (p *parser) stageInfo(s *scanner) func() {
	var read Stage
	var metrics []stageMetric
	for name := range s.Fields {
		if string(name) != "Stage Info" {
			continue
		}
		for name := range s.Fields {
			switch string(name) {
			case "Stage ID":
				read.ID = s.Int()
			case "Stage Attempt ID":
				read.Attempt = s.Int()
			case "Stage Name":
				read.Name = p.text(s.Text())
			case "Number of Tasks":
				read.Planned = amount(s)
			case "Submission Time":
				read.Start = Millis(amount(s))
			case "Completion Time":
				read.End = Millis(amount(s))
			case "Failure Reason":
				read.Failed = true
			case "Accumulables":
				metrics = stageMetrics(s)
			}
		}
	}
	return func() {
		stage := p.stage(stageKey{read.ID, read.Attempt})
		stage.Name, stage.Planned, stage.Failed = read.Name, read.Planned, read.Failed
		stage.Start, stage.End, stage.Completed = cmp.Or(read.Start, stage.Start), read.End, read.End > 0
		if p.saw(max(read.Start, read.End)); stage.Completed {
			stage.settle()
			if query := stage.Job.Query; query != nil && query.open != nil {
				query.open.record(stage, metrics)
			}
		}
	}
}

func stageMetrics(s *scanner) (metrics []stageMetric) {
	for range s.Elements {
		metric, ofOperator := stageMetric{}, false
		for name := range s.Fields {
			switch string(name) {
			case "ID":
				metric.id = s.Int()
			case "Name":
				metric.commit = string(s.Escaped()) == "task commit time"
			case "Value":
				if ofOperator = s.Peek() == '"'; ofOperator {
					metric.value = number(s)
				}
			}
		}
		if ofOperator {
			metrics = append(metrics, metric)
		}
	}
	return metrics
}
