package fabric

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
)

// SparkRun is a Spark session that is running, or that ran.
type SparkRun struct {
	LivyID, SparkApplicationID, ItemName, ItemType string
	Item                                           struct{ ItemID, WorkspaceID string }
	AttemptNumber                                  int
	// SubmittedDateTime is in ISO 8601.
	SubmittedDateTime string
}

// SparkRuns returns a workspace's current and past Spark sessions.
func (c *Client) SparkRuns(ctx context.Context, workspaceID string) ([]SparkRun, error) {
	return list[SparkRun](ctx, c, inWorkspace(workspaceID)+"/spark/livySessions")
}

// EventLog downloads the event log of a run's latest attempt.
func (c *Client) EventLog(ctx context.Context, run SparkRun, to io.Writer) error {
	collection := map[string]string{"Notebook": "notebooks", "SparkJobDefinition": "sparkJobDefinitions", "Lakehouse": "lakehouses"}[run.ItemType]
	if collection == "" {
		return fmt.Errorf("the API gives no event log for an item of the type %q", run.ItemType)
	}
	request, err := runtime.NewRequest(ctx, http.MethodGet, fmt.Sprintf("%s%s/livySessions/%s/applications/%s/%d/logs",
		c.fabric.base, Item{ID: run.Item.ItemID, WorkspaceID: run.Item.WorkspaceID}.pathIn(collection),
		url.PathEscape(run.LivyID), url.PathEscape(run.SparkApplicationID), max(run.AttemptNumber, 1)))
	if err != nil {
		return err
	}
	runtime.SkipBodyDownload(request)
	response, err := c.fabric.pipeline.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errorIn(response)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
