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
	for _, c := range []struct{ path, body, want string }{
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
