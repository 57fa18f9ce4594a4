package fabric_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/laketune/laketune/internal/fabric"
	. "github.com/laketune/laketune/internal/fabric/fabrictest"
)

type scopeAsToken struct{}

func (scopeAsToken) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "s3cret." + options.Scopes[0][len("https://"):], ExpiresOn: time.Now().Add(time.Hour)}, nil
}

var (
	lakehouse = fabric.Item{ID: ID("Sales.Lakehouse"), WorkspaceID: ID(Workspace)}
	// idle asks for nothing, so it needs no table.
	idle = fabric.Maintenance{Table: "orders"}
)

func serve(t *testing.T, setup Setup) (*Fabric, *fabric.Client) {
	t.Parallel()
	dir := t.TempDir()
	service := Serve(t, dir)
	service.Set(setup)
	client, err := fabric.New(scopeAsToken{}, fabric.Options{Endpoint: service.API, Pace: time.Millisecond})
	if err = errors.Join(err, os.Mkdir(filepath.Join(dir, Workspace, "Sales.Lakehouse"), 0o755)); err != nil {
		t.Fatal(err)
	}
	return service, client
}

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAJobIsSentAgainOnlyIfItWasTurnedAway(t *testing.T) {
	const start, poll = "POST.*tableMaintenance", "GET.*jobs/instances"
	for name, c := range map[string]struct {
		setup Setup
		sent  int
		want  string
	}{
		"409":             {Setup{Faults: []Fault{{On: start, Status: 409}}}, 2, ""},
		"429":             {Setup{Faults: []Fault{{On: start, Status: 429}}}, 2, ""},
		"430":             {Setup{Faults: []Fault{{On: start, Status: 430}}}, 2, ""},
		"too many jobs":   {Setup{Faults: []Fault{{On: start, Status: 400, Code: "TooManyRequestsForJobs"}}}, 2, ""},
		"deduped":         {Setup{Outcomes: []Outcome{Deduped}}, 2, ""},
		"430 in the job":  {Setup{Outcomes: []Outcome{NoCapacity}}, 2, ""},
		"never admitted":  {Setup{Faults: []Fault{{On: start, Status: 430, Always: true}}}, 17, "less busy"},
		"a day's wait":    {Setup{Faults: []Fault{{On: start, Status: 429, RetryAfter: "86400"}}}, 1, "less busy"},
		"failed":          {Setup{Outcomes: []Outcome{Failed}}, 1, "out of memory"},
		"answer lost":     {Setup{Faults: []Fault{{On: start, Status: 504, Late: true}}}, 1, "not sent again"},
		"redirected":      {Setup{Faults: []Fault{{On: start, Status: 307}}}, 1, "never followed"},
		"expired":         {Setup{Faults: []Fault{{On: start, Status: 401}}}, 1, "sign in again"},
		"no scope":        {Setup{Faults: []Fault{{On: start, Status: 403, Code: "InsufficientScopes"}}}, 1, "Lakehouse.Execute.All"},
		"a poll fails":    {Setup{Faults: []Fault{{On: poll, Status: 503}, {On: poll, Status: 429}}}, 1, ""},
		"polls throttled": {Setup{Faults: []Fault{{On: poll, Status: 429, Always: true}}}, 1, "may still be running"},
	} {
		t.Run(name, func(t *testing.T) {
			service, client := serve(t, c.setup)
			expect(t, client.Maintain(t.Context(), lakehouse, idle), c.want)
			if sent := len(service.Calls(start)); sent != c.sent {
				t.Errorf("sent %d times, want %d", sent, c.sent)
			}
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	service, client := serve(t, Setup{PollAfter: "1", Faults: []Fault{{On: "POST", Status: 429, RetryAfter: "1"}}})
	expect(t, client.Maintain(t.Context(), lakehouse, idle), "")
	calls := service.Calls(".")
	for i := range 2 {
		if pause := calls[i+1].At.Sub(calls[i].At); pause < time.Second {
			t.Errorf("%s came after %s", calls[i+1].Text, pause)
		}
	}
}

func TestLivySessionsAreAlwaysClosed(t *testing.T) { // The service fails the test if one is left open.
	const open, send = "POST.*/sessions$", "POST.*/statements$"
	for name, c := range map[string]struct {
		setup        Setup
		opened, sent int
		want         string
	}{
		"success":          {Setup{}, 1, 1, ""},
		"430":              {Setup{Faults: []Fault{{On: open, Status: 430}}}, 2, 1, ""},
		"dead for want":    {Setup{Outcomes: []Outcome{NoCapacity}}, 2, 1, ""},
		"session id lost":  {Setup{Faults: []Fault{{On: open, Status: 502, Late: true}}}, 1, 0, "not sent again"},
		"statement lost":   {Setup{Faults: []Fault{{On: send, Status: 500, Late: true}}}, 1, 1, "not sent again"},
		"lost track":       {Setup{Faults: []Fault{{On: "GET.*/statements/", Status: 500, Always: true}}}, 1, 1, "may have run"},
		"closing stumbles": {Setup{Faults: []Fault{{On: "DELETE", Status: 503}}}, 1, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			service, client := serve(t, c.setup)
			expect(t, client.RunSQL(t.Context(), lakehouse, []string{"SET a = 1"}), c.want)
			if opened, sent := len(service.Calls("POST.*/sessions ")), len(service.Calls("POST.*/statements ")); opened != c.opened || sent != c.sent {
				t.Errorf("opened %d sessions and sent %d statements", opened, sent)
			}
			if service.Calls("DELETE.*"+ID("somebody else's")) != nil {
				t.Error("another session was closed")
			}
		})
	}
}

func TestAFailedSyncOfTheSQLEndpointIsAnError(t *testing.T) {
	_, client := serve(t, Setup{Outcomes: []Outcome{Failed}})
	lakehouses, err := client.Lakehouses(t.Context(), ID(Workspace))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, client.RefreshSQLEndpoint(t.Context(), lakehouses[0]), "orders: The table has no checkpoint")
}

func TestRetentionIsSpelledWithColons(t *testing.T) {
	for retention, want := range map[time.Duration]string{
		168 * time.Hour: "7:00:00:00", 193*time.Hour + 2*time.Minute + time.Millisecond: "8:01:02:01",
	} {
		if got := fabric.Retaining(retention).RetentionPeriod; got != want {
			t.Errorf("%s is %s, want %s", retention, got, want)
		}
	}
}
