package fabrictest

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheContractCatchesDepartures(t *testing.T) {
	contract := Serve(t, t.TempDir()).contract
	workspace := "/v1/workspaces/" + ID("w")
	jobs := workspace + "/lakehouses/" + ID("l") + "/jobs/tableMaintenance/instances"
	schedules := workspace + "/items/" + ID("n") + "/jobs/RunNotebook/schedules"
	const timing = `{"enabled":true,"configuration":{"startDateTime":"2030-01-01T00:00:00Z","endDateTime":"2031-01-01T00:00:00Z","localTimeZoneId":"UTC",`
	for _, c := range []struct{ path, body, want string }{
		{schedules, timing + `"type":"Daily","times":["02:00"]}}`, ""},
		{schedules, timing + `"type":"Daily","times":["02:00"],"interval":5}}`, "not described"},
		{schedules, timing + `"type":"Weekly","times":["02:00"]}}`, "weekdays"},
		{schedules, timing + `"type":"Monthly","times":["02:00"],"recurrence":1,"occurrence":{"occurrenceType":"DayOfMonth","dayOfMonth":32}}}`, "maximum"},
		{jobs, `{"executionData":{"tableName":"t1","optimizeSettings":{}}}`, ""},
		{jobs, `{"executionData":{"tableName":"123"}}`, "pattern"},
		{jobs, `{"executionData":{"tableName":"a b"}}`, "pattern"},
		{jobs, `{"executionData":{"tableName":"t","optimizeSettings":{"vOrder":"true"}}}`, "boolean"},
		{jobs, `{"executionData":{"tableName":"t","optimizeSettings":{"purgeDeletionVectors":true}}}`, "not described"},
		{jobs, `{"executionData":{"tableName":"t","vacuumSettings":{"retentionPeriod":"7.01:00:00"}}}`, "pattern"},
		{jobs, "", "missing"},
		{jobs + "?beta=true", `{"executionData":{"tableName":"t"}}`, "not described"},
		{workspace + "/items/orders/getDefinition", "", "not an id"},
		{workspace + "/compact", "", "no such call"},
	} {
		err := contract.checkRequest(httptest.NewRequest("POST", c.path, nil), []byte(c.body))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.path, c.body, err, c.want)
		}
	}
	for status, body := range map[int]string{200: `{"id":"` + ID("w") + `"}`, 201: "", 404: `{"message":"no code"}`} {
		if contract.checkResponse("GET", workspace, status, []byte(body)) == nil {
			t.Errorf("%d %s passed", status, body)
		}
	}
}
