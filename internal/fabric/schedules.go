package fabric

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
)

// Schedule starts an item's job.
type Schedule struct {
	ID            string `json:"id,omitempty"`
	Enabled       bool   `json:"enabled"`
	Configuration Timing `json:"configuration"`
}

// Timing is a schedule's recurrence. Despite its name, the type Cron is a plain interval.
type Timing struct {
	Type  string `json:"type"`
	Start string `json:"startDateTime"`
	End   string `json:"endDateTime"`
	// Zone is a Windows time zone name.
	Zone     string    `json:"localTimeZoneId"`
	Minutes  int       `json:"interval,omitempty"`
	Times    []string  `json:"times,omitempty"`
	Weekdays []string  `json:"weekdays,omitempty"`
	Months   int       `json:"recurrence,omitempty"`
	Day      *MonthDay `json:"occurrence,omitempty"`
}

// MonthDay is the day of a monthly schedule.
type MonthDay struct {
	Type string `json:"occurrenceType"`
	Day  int    `json:"dayOfMonth"`
}

// Recurs reports whether two timings are equal, ignoring their start and end.
func (t Timing) Recurs(other Timing) bool {
	pattern := func(t Timing) Timing {
		t.Start = ""
		t.End = ""
		t.Times = slices.Sorted(slices.Values(t.Times))
		t.Weekdays = slices.Sorted(slices.Values(t.Weekdays))
		return t
	}
	return reflect.DeepEqual(pattern(t), pattern(other))
}

func (i Item) schedules() string {
	if i.Type == DataPipeline {
		return i.pathIn("dataPipelines") + "/jobs/execute/schedules"
	}
	return i.pathIn("items") + "/jobs/RunNotebook/schedules"
}

// Schedules returns the schedules of a notebook or a pipeline.
func (c *Client) Schedules(ctx context.Context, item Item) ([]Schedule, error) {
	return list[Schedule](ctx, c, item.schedules())
}

// CreateSchedule creates an enabled schedule and returns its id.
func (c *Client) CreateSchedule(ctx context.Context, item Item, timing Timing) (string, error) {
	var created Schedule
	err := c.fabric.retryWhileBusy(ctx, func() error {
		_, err := c.fabric.start(ctx, item.schedules(), Schedule{Enabled: true, Configuration: timing}, &created)
		return err
	})
	return created.ID, err
}

// UpdateSchedule replaces the schedule that has the same id.
func (c *Client) UpdateSchedule(ctx context.Context, item Item, schedule Schedule) error {
	path := item.schedules() + "/" + url.PathEscape(schedule.ID)
	schedule.ID = ""
	_, err := c.fabric.call(ctx, http.MethodPatch, path, schedule, nil)
	return err
}

// DeleteSchedule deletes a schedule. It succeeds if the schedule does not exist.
func (c *Client) DeleteSchedule(ctx context.Context, item Item, id string) error {
	return c.fabric.cleanUp(ctx, http.MethodDelete, item.schedules()+"/"+url.PathEscape(id))
}
