package fabric

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Maintenance describes a table maintenance job.
type Maintenance struct {
	Table string `json:"tableName"`
	// Schema is only for a lakehouse that has schemas.
	Schema   string            `json:"schemaName,omitempty"`
	Optimize *OptimizeSettings `json:"optimizeSettings,omitempty"`
	Vacuum   *VacuumSettings   `json:"vacuumSettings,omitempty"`
	Purge    bool              `json:"purgeDeletionVectors,omitempty"`
}

// OptimizeSettings requests OPTIMIZE, even if all its fields are empty.
type OptimizeSettings struct {
	VOrder   bool     `json:"vOrder,omitempty"`
	ZOrderBy []string `json:"zOrderBy,omitempty"`
}

// VacuumSettings requests VACUUM.
type VacuumSettings struct {
	RetentionPeriod string `json:"retentionPeriod"`
}

// Retaining returns the settings for a retention period, rounded up to whole seconds.
func Retaining(retention time.Duration) *VacuumSettings {
	seconds := int64((retention-1)/time.Second) + 1
	return &VacuumSettings{fmt.Sprintf("%d:%02d:%02d:%02d", seconds/86400, seconds/3600%24, seconds/60%60, seconds%60)}
}

var namePattern = regexp.MustCompile(`^[0-9]*[a-zA-Z_]\w*$`)

// Expressible reports whether the job API accepts the table, schema and column names.
func (m Maintenance) Expressible() bool {
	unusual := func(name string) bool { return !namePattern.MatchString(name) }
	return !unusual(m.Table) && len(m.Table) <= 256 && (m.Schema == "" || !unusual(m.Schema) && len(m.Schema) <= 128) &&
		(m.Optimize == nil || !slices.ContainsFunc(m.Optimize.ZOrderBy, unusual))
}

type jobInstance struct {
	ID, JobType, Status string
	FailureReason       Error
}

// finished reports whether the job has ended. An unknown status counts as still running.
func (j *jobInstance) finished() bool {
	return slices.Contains([]string{"Completed", "Failed", "Deduped"}, j.Status) || strings.HasPrefix(j.Status, "Cancel")
}

// Maintain runs a table maintenance job and waits for it, or cancels it if ctx is cancelled. A successful job does not
// prove that the table changed.
func (c *Client) Maintain(ctx context.Context, lakehouse Item, work Maintenance) error {
	return c.fabric.retryWhileBusy(ctx, func() error {
		ticket := ticketIn(lakehouse)
		if err := ticket.save(ctx); err != nil {
			return err
		}
		body := map[string]Maintenance{"executionData": work}
		started, err := c.fabric.start(ctx, lakehouse.pathIn("lakehouses")+"/jobs/tableMaintenance/instances", body, nil)
		if err != nil {
			ticket.Over = !errors.Is(err, ErrOutcomeUnknown)
			ticket.trySave(ctx)
			return fmt.Errorf("start Fabric's maintenance job: %w", err)
		}
		ticket.Job, err = startedID(started, "")
		if err != nil {
			return err
		}
		ticket.trySave(ctx)
		return c.followJob(ctx, ticket, started)
	})
}

func (c *Client) followJob(ctx context.Context, ticket Ticket, started *http.Response) error {
	instance := ticket.instances() + "/" + ticket.Job
	name := "Fabric's job " + ticket.Job
	job, err := poll(ctx, c.fabric, started, instance, (*jobInstance).finished)
	cancelled := ctx.Err() != nil
	if cancelled {
		err = c.fabric.cleanUp(ctx, http.MethodPost, instance+"/cancel")
	}
	ticket.Over = err == nil
	ticket.trySave(ctx)
	switch {
	case cancelled:
		return interrupted(ctx, name, err)
	case err != nil:
		return fmt.Errorf("%s may still be running: %w", name, err)
	case job.Status == "Completed":
		return nil
	case job.Status == "Deduped":
		return &Error{Code: job.Status, Message: name + " was skipped, because another was running"}
	case job.Status == "Failed":
		return fmt.Errorf("%s failed: %w", name, &job.FailureReason)
	}
	return fmt.Errorf("%s was cancelled in Fabric", name)
}

// interrupted returns ctx's error or, if stopping the work failed, an error that tells the user to stop it.
func interrupted(ctx context.Context, work string, stopping error) error {
	if stopping != nil {
		return fmt.Errorf("interrupted, but %s could not be stopped, so stop it in Fabric's Monitor: %s", work, stopping.Error())
	}
	return ctx.Err()
}
