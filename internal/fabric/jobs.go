package fabric

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Maintenance is what a table maintenance job is to do.
type Maintenance struct {
	Table string `json:"tableName"`
	// Schema is only for a lakehouse that has schemas.
	Schema   string            `json:"schemaName,omitempty"`
	Optimize *OptimizeSettings `json:"optimizeSettings,omitempty"`
	Vacuum   *VacuumSettings   `json:"vacuumSettings,omitempty"`
	Purge    bool              `json:"purgeDeletionVectors,omitempty"`
}

// OptimizeSettings ask for OPTIMIZE, even if they are empty.
type OptimizeSettings struct {
	VOrder   bool     `json:"vOrder,omitempty"`
	ZOrderBy []string `json:"zOrderBy,omitempty"`
}

// VacuumSettings ask for VACUUM.
type VacuumSettings struct {
	RetentionPeriod string `json:"retentionPeriod"`
}

// Retaining gives the settings for a retention, which is rounded up to seconds.
func Retaining(retention time.Duration) *VacuumSettings {
	seconds := int64((retention-1)/time.Second) + 1
	return &VacuumSettings{fmt.Sprintf("%d:%02d:%02d:%02d", seconds/86400, seconds/3600%24, seconds/60%60, seconds%60)}
}

var namePattern = regexp.MustCompile(`^[0-9]*[a-zA-Z_]\w*$`)

// Expressible reports whether the job takes these names.
func (m Maintenance) Expressible() bool {
	unusual := func(name string) bool { return !namePattern.MatchString(name) }
	return !unusual(m.Table) && len(m.Table) <= 256 && (m.Schema == "" || !unusual(m.Schema) && len(m.Schema) <= 128) &&
		(m.Optimize == nil || !slices.ContainsFunc(m.Optimize.ZOrderBy, unusual))
}

type jobInstance struct {
	Status        string
	FailureReason Error
}

// over is false for a status that is new to us.
func (j *jobInstance) over() bool {
	return slices.Contains([]string{"Completed", "Failed", "Deduped"}, j.Status) || strings.HasPrefix(j.Status, "Cancel")
}

// Maintain runs a table maintenance job to its end, or cancels it when ctx ends. Success proves nothing about the table.
func (c *Client) Maintain(ctx context.Context, lakehouse Item, work Maintenance) error {
	return c.fabric.patiently(ctx, func() error {
		body := map[string]Maintenance{"executionData": work}
		started, err := c.fabric.start(ctx, lakehouse.under("lakehouses")+"/jobs/tableMaintenance/instances", body, nil)
		if err != nil {
			return fmt.Errorf("start Fabric's maintenance job: %w", err)
		}
		id, err := startedID(started, "")
		if err != nil {
			return err
		}
		instance, name := lakehouse.under("items")+"/jobs/instances/"+id, "Fabric's job "+id
		job, err := poll(ctx, c.fabric, started, instance, (*jobInstance).over)
		switch {
		case ctx.Err() != nil:
			return interrupted(ctx, name, c.fabric.tidy(ctx, http.MethodPost, instance+"/cancel"))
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
	})
}

// interrupted is ctx's error, unless the attempt to stop the work has failed: that the user must hear of.
func interrupted(ctx context.Context, work string, stopping error) error {
	if stopping != nil {
		return fmt.Errorf("interrupted, but %s could not be stopped, so stop it in Fabric's Monitor: %s", work, stopping.Error())
	}
	return ctx.Err()
}
