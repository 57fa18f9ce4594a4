package fabric_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/fabric"
	. "github.com/laketune/laketune/internal/fabric/fabrictest"
)

// answering gives a client of a service that the imitation is too well-behaved to be.
func answering(t *testing.T, handle http.HandlerFunc) *fabric.Client {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	client, err := fabric.New(scopeAsToken{}, fabric.Options{Endpoint: server.URL, Pace: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAContinuationIsEscapedOnce(t *testing.T) {
	for continuation, want := range map[string]string{
		`"continuationToken":"LDEs%3D","continuationUri":"http://127.0.0.1:1/x?continuationToken=LDEs%3D"`:           "LDEs=",
		`"continuationToken":"+RID:1#=","continuationUri":"http://127.0.0.1:1/x?continuationToken=%2BRID%3A1%23%3D"`: "+RID:1#=",
		`"continuationToken":"+RID:1#=","continuationUri":"http://127.0.0.1:1/x?continuationToken=+RID:1#="`:         "+RID:1#=",
		`"continuationToken":"a%3D","continuationUri":"http://127.0.0.1:1/x?continuationToken=a%253D"`:               "a%3D",
		`"continuationToken":null,"continuationUri":"http://127.0.0.1:1/x?continuationToken=LDEs%3D"`:                "LDEs=",
	} {
		client := answering(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "" {
				fmt.Fprintf(w, `{"value":[],%s}`, continuation)
			} else {
				fmt.Fprintf(w, `{"value":[{"id":%q}],"continuationToken":null,"continuationUri":null}`, r.URL.Query().Get("continuationToken"))
			}
		})
		if items, err := client.Items(t.Context(), "w"); err != nil || len(items) != 1 || items[0].ID != want {
			t.Errorf("%s: the service got %v, %v; want %s", continuation, items, err, want)
		}
	}
}

func TestAnEmptyAnswerIsNotAnEmptyList(t *testing.T) {
	_, err := answering(t, func(http.ResponseWriter, *http.Request) {}).Shortcuts(t.Context(), lakehouse)
	expect(t, err, "not Fabric's")
}

func TestAnErrorShowsItsDetails(t *testing.T) {
	client := answering(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("RequestId", "r1")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"errorCode":"InvalidInput","message":"The request has an invalid input",
			"moreDetails":[{"errorCode":"InvalidParameter","message":"The zone is unknown to %s"}]}`, r.Header.Get("Authorization"))
	})
	_, err := client.CreateSchedule(t.Context(), lakehouse, fabric.Timing{})
	expect(t, err, "invalid input: The zone is unknown to Bearer REDACTED (HTTP 400, InvalidInput, request r1)")
}

func TestAJobIsFollowedThroughAnOutage(t *testing.T) {
	const poll = "GET.*jobs/instances"
	faults := []Fault{{On: poll, Status: 404, Code: "JobInstanceNotFound"}}
	for range 8 {
		faults = append(faults, Fault{On: poll, Status: 503})
	}
	_, client := serve(t, Setup{Faults: faults})
	expect(t, client.Maintain(t.Context(), lakehouse, idle), "")
}

func TestATakenNameIsNotWaitedFor(t *testing.T) {
	service, client := serve(t, Setup{})
	item := fabric.Item{DisplayName: "p", Type: fabric.DataPipeline, WorkspaceID: lakehouse.WorkspaceID}
	for _, want := range []string{"", "already in use"} {
		_, err := client.CreateItem(t.Context(), item, fabric.Part{Path: "pipeline-content.json", Payload: []byte("{}")})
		if expect(t, err, want); err != nil && strings.Contains(err.Error(), "less busy") {
			t.Errorf("got %v", err)
		}
	}
	if sent := len(service.Calls("POST")); sent != 2 {
		t.Errorf("sent %d", sent)
	}
}
