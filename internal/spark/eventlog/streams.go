package eventlog

import (
	"slices"
	"strconv"
	"time"
)

// maxBatches is the most batches that a stream keeps. Reaching it drops the older half.
const maxBatches = 2000

func (p *parser) progress(s *scanner) func() {
	var stream Stream
	var run string
	var batch Batch
	var took Millis
	for name := range s.Fields {
		if string(name) != "progress" {
			continue
		}
		for name := range s.Fields {
			switch string(name) {
			case "id":
				stream.ID = p.intern(s.Text())
			case "runId":
				run = p.intern(s.Text())
			case "name":
				stream.Name = p.intern(s.Text())
			case "timestamp":
				if at, err := time.Parse(time.RFC3339, string(s.Text())); err == nil {
					batch.Start = Millis(at.UnixMilli())
				}
			case "durationMs":
				for name := range s.Fields {
					if string(name) == "triggerExecution" {
						took = Millis(amount(s))
					}
				}
			case "sources", "stateOperators":
				for range s.Elements {
					batch.read(s)
				}
			}
		}
	}
	return func() {
		batch.End = batch.Start + took
		if batch.Rows == 0 || batch.Start <= 0 {
			return
		}
		p.extendTo(batch.End)
		if p.streams[run] == nil {
			p.streams[run] = &stream
			p.app.Streams = append(p.app.Streams, &stream)
		}
		known := p.streams[run]
		if len(known.Batches) == maxBatches {
			known.Batches = slices.Delete(known.Batches, 0, maxBatches/2)
		}
		known.Batches = append(known.Batches, batch)
	}
}

// read adds a source or a state operator.
func (b *Batch) read(s *scanner) {
	for name := range s.Fields {
		switch string(name) {
		case "numInputRows":
			b.Rows += amount(s)
		case "numRowsTotal":
			b.StateRows += amount(s)
		case "numRowsRemoved":
			b.StateRemoved += amount(s)
		case "memoryUsedBytes":
			b.StateBytes += amount(s)
		case "metrics":
			b.read(s)
		case "maxOffsetsBehindLatest", "numBytesOutstanding":
			if behind, _ := strconv.ParseFloat(string(s.Loose()), 64); behind > 0 && behind < 1<<62 {
				b.Backlog += behind
			}
		}
	}
}
