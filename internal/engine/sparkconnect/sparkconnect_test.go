package sparkconnect

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
)

func TestConnectionStrings(t *testing.T) {
	t.Setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", "")
	for text, want := range map[string]string{
		" SC://spark ":                 "http://spark:15002",
		"sc://[::1]:1/;token=hush":     "http://[::1]:1",
		"sc://spark:443/;token=hush":   "https://spark:443",
		"sc://spark/;use_ssl=True;a=b": "https://spark:15002",
		"https://spark/;token=hush":    "",
		"sc://spark:0/;token=hush":     "",
		"sc://spark/;token=hush%0a":    "",
		"sc://spark/path;token=hush":   "",
	} {
		server, err := Parse(text)
		if (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hush") || err == nil && server.endpoint.String() != want {
			t.Errorf("%s: got %v, %v", text, server, err)
		}
	}
}

func serve(t *testing.T, handle http.HandlerFunc) *Session {
	listener := httptest.NewUnstartedServer(handle)
	listener.Config.Protocols = new(http.Protocols)
	listener.Config.Protocols.SetUnencryptedHTTP2(true)
	listener.Start()
	server, err := Parse("sc://" + listener.Listener.Addr().String() + "/;token=hush")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	t.Cleanup(server.client.CloseIdleConnections)
	return server.Open()
}

func TestAnInterruptionStopsTheStatement(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	others := make(chan string, 1)
	session := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if method := path.Base(r.URL.Path); method != "ExecutePlan" {
			others <- method
			w.Header().Set("Grpc-Status", "0")
			return
		}
		interrupt()
		<-r.Context().Done()
	})
	if _, err := session.Run(ctx, "OPTIMIZE t"); !errors.Is(err, context.Canceled) || len(others) == 0 || <-others != "Interrupt" {
		t.Errorf("got %v", err)
	}
}

func TestFailuresNameTheirCauseButNoToken(t *testing.T) {
	for want, handle := range map[string]http.HandlerFunc{
		"(bad Bearer REDACTED): check the token": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Grpc-Status", "16")
			w.Header().Set("Grpc-Message", "bad%20"+r.Header.Get("Authorization"))
		},
		"did not answer as Spark Connect does (307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"may have run": func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		},
	} {
		if _, err := serve(t, handle).Run(t.Context(), "OPTIMIZE t"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
