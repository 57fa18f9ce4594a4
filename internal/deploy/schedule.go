package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/fabric/definition"
	"github.com/laketune/laketune/internal/units"
)

// scheduleSteps returns the steps that create, update or delete laketune's schedule. They leave alone the schedules
// that users have added, and do not resume one that is paused.
func (d *deployment) scheduleSteps(ctx context.Context, options Options) (steps []deployStep, err error) {
	for _, role := range definition.Roles {
		item, exists := d.made[role]
		wanted := options.Timing != nil && role == options.Scheduled
		ownID := d.files.record.Schedules[role]
		var schedules []fabric.Schedule
		if exists && (wanted || ownID != "") {
			schedules, err = d.client.Schedules(ctx, item)
			if err != nil {
				return nil, fmt.Errorf("read the schedules of %s: %w", item.DisplayName, err)
			}
		}
		own := slices.IndexFunc(schedules, func(s fabric.Schedule) bool { return s.ID == ownID })
		switch {
		case wanted:
			steps = append(steps, d.wantedSchedule(role, *options.Timing, schedules, own))
		case own < 0:
		case options.Timing == nil && !options.Unschedule:
			detail := describeTiming(schedules[own].Configuration) + "; --schedule none deletes it"
			steps = append(steps, deployStep{Deployed: Deployed{"Schedule", item.DisplayName, Kept, detail}})
		default:
			steps = append(steps, deployStep{
				Deployed{"Schedule", item.DisplayName, Deleted, describeTiming(schedules[own].Configuration)},
				func(ctx context.Context) error { return d.client.DeleteSchedule(ctx, item, ownID) },
			})
		}
	}
	return steps, nil
}

// wantedSchedule returns the step that gives an item its schedule. own is the index of laketune's among schedules, or -1.
func (d *deployment) wantedSchedule(role definition.Role, timing fabric.Timing, schedules []fabric.Schedule, own int) deployStep {
	step := deployStep{Deployed: Deployed{"Schedule", d.nameOf(role), Unchanged, describeTiming(timing)}}
	// An equal schedule may come from a deployment whose response was lost. A second would start each run twice.
	if own < 0 {
		own = slices.IndexFunc(schedules, func(s fabric.Schedule) bool { return s.Configuration.Recurs(timing) })
	}
	if own < 0 {
		step.Change = Created
		step.do = func(ctx context.Context) error { return d.schedule(ctx, role, timing) }
		return step
	}
	schedule := schedules[own]
	if !schedule.Enabled {
		step.Detail += "; it is turned off in Fabric"
	}
	if !schedule.Configuration.Recurs(timing) {
		schedule.Configuration = timing
		step.Change = Updated
		step.do = func(ctx context.Context) error { return d.client.UpdateSchedule(ctx, d.made[role], schedule) }
	}
	return step
}

func (d *deployment) schedule(ctx context.Context, role definition.Role, timing fabric.Timing) (err error) {
	if err := d.files.save(ctx); err != nil { // A schedule that cannot be recorded could never be changed.
		return err
	}
	d.files.record.Schedules[role], err = d.client.CreateSchedule(ctx, d.made[role], timing)
	if err != nil {
		return err
	}
	return d.files.save(context.WithoutCancel(ctx))
}

func describeTiming(timing fabric.Timing) string {
	days := "daily"
	switch {
	case timing.Minutes > 0:
		return "every " + units.Count(timing.Minutes, "minute")
	case timing.Weekdays != nil:
		days = "on " + strings.Join(timing.Weekdays, ", ")
	case timing.Day != nil:
		days = fmt.Sprintf("on day %d of each month", timing.Day.Day)
	}
	return fmt.Sprintf("%s at %s (%s)", days, strings.Join(timing.Times, ", "), timing.Zone)
}
