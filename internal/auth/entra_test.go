//go:build !windows

package auth

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

const secret = "made-up~secret"

// entra stands in for Entra and for the service that hands out managed identities. It opens no socket.
type entra struct {
	// asked holds the fields of each request for a token.
	asked   []url.Values
	refusal string
}

func (e *entra) Do(r *http.Request) (*http.Response, error) {
	if err := r.ParseForm(); err != nil {
		return nil, err
	}
	const base = "https://login.microsoftonline.com/tenant"
	w, answer := httptest.NewRecorder(), map[string]any{}
	switch path.Base(r.URL.Path) {
	case "instance", "openid-configuration":
		answer = map[string]any{
			"tenant_discovery_endpoint": base + "/v2.0/.well-known/openid-configuration", "issuer": base + "/v2.0",
			"authorization_endpoint": base + "/oauth2/v2.0/authorize", "token_endpoint": base + "/oauth2/v2.0/token",
		}
	case "devicecode":
		answer = map[string]any{"device_code": "device", "user_code": "ABC", "message": "Enter ABC", "expires_in": 60}
	default:
		e.asked = append(e.asked, r.Form)
		if e.refusal != "" {
			w.WriteHeader(http.StatusUnauthorized)
			answer["error"], answer["error_description"] = "invalid_client", e.refusal
			break
		}
		answer = map[string]any{
			"access_token": fmt.Sprint("token-", len(e.asked)), "token_type": "Bearer", "expires_in": 3600,
			"scope": r.Form.Get("scope"), "resource": r.Form.Get("resource"),
		}
	}
	err := json.NewEncoder(w).Encode(answer)
	response := w.Result()
	response.Request = r
	return response, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// isolate hides the developer's own accounts and programs, and sets variables, given as names and values in turn.
func isolate(t *testing.T, pairs ...string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if prefix, _, _ := strings.Cut(name, "_"); strings.Contains(" AZURE LAKETUNE IDENTITY MSI IMDS ", " "+prefix+" ") {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("PATH", t.TempDir())
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv(pairs[i], pairs[i+1])
	}
}

// install puts a shell script on the isolated path.
func install(t *testing.T, name, script string) {
	must(t, os.WriteFile(filepath.Join(os.Getenv("PATH"), name), []byte("#!/bin/sh\n"+script), 0o700))
}

func wantToken(t *testing.T, c *Credential, scope, want string) {
	t.Helper()
	if got, err := c.Token(t.Context(), scope); got.Token != want || err != nil {
		t.Fatalf("got %q, %v; want %q", got.Token, err, want)
	}
}
