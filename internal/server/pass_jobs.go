package server

import (
	"context"
	"fmt"
	"sync"

	"github.com/laketune/laketune/internal/engine/fabric"
	"github.com/laketune/laketune/internal/run"
)

func (p *pass) journal(job fabric.InFlight) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.store.SaveJob(job); err != nil {
		return fmt.Errorf("keep the job in the state: %w", err)
	}
	p.jobs[job.Location] = job
	return nil
}

// resume waits for the Fabric jobs of earlier runs to finish. It runs before the check, so that the check sees their
// changes.
func (p *pass) resume(ctx context.Context) error {
	var visits []*visit
	var jobs []fabric.InFlight
	for location, job := range p.jobs {
		if v := p.due[location]; v != nil && v.target.Err == nil && !v.inBackOff {
			visits = append(visits, v)
			jobs = append(jobs, job)
		}
	}
	if len(visits) == 0 {
		return nil
	}
	steps := make([]run.FixedStep, len(visits))
	var group sync.WaitGroup
	for i, v := range visits {
		group.Go(func() { steps[i] = p.runner.Resume(ctx, v.target, jobs[i]) })
	}
	group.Wait()
	for i, v := range visits {
		if step := steps[i]; isVOrder(step.Step) && step.HadNoEffect() {
			v.FutileVOrder = stamp(step.After.Version, step.After.Bytes)
		}
		p.recordSteps(v, steps[i:i+1])
	}
	return p.save(visits...)
}
