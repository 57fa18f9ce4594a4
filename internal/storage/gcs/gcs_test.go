package gcs

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"github.com/laketune/laketune/internal/storage/object"
)

func TestDefaultCredentialsAreUsedRefreshedAndExplained(t *testing.T) {
	var issued atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path != "/token":
			if want := fmt.Sprint("Bearer token-", issued.Load()); r.Header.Get("Authorization") != want {
				t.Errorf("sent %q, want %q", r.Header.Get("Authorization"), want)
			}
		case issued.Load() < 2:
			fmt.Fprintf(w, `{"access_token": "token-%d", "expires_in": 1}`, issued.Add(1))
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "credentials.json")
	content, _ := json.Marshal(map[string]string{"type": "authorized_user", "refresh_token": "secret", "token_uri": server.URL + "/token"})
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)

	b := &bucket{endpoint: server.URL, name: "bucket", tokens: sync.OnceValues(defaultTokens)}
	for range 2 {
		if err := b.Delete(t.Context(), "key"); err != nil {
			t.Fatal(err)
		}
	}
	err := b.Delete(t.Context(), "key")
	if err == nil || !strings.Contains(err.Error(), "run gcloud auth") || strings.Contains(err.Error(), "secret") {
		t.Errorf("a revoked sign-in gave %v", err)
	}
}

type failingTokens struct{ error }

func (f failingTokens) Token() (*oauth2.Token, error) { return nil, f.error }

func TestATroubledSignInServiceIsTriedAgain(t *testing.T) {
	for status, want := range map[int]bool{http.StatusServiceUnavailable: true, http.StatusBadRequest: false} {
		failure := &oauth2.RetrieveError{Response: &http.Response{StatusCode: status}}
		b := &bucket{endpoint: "http://127.0.0.1:1", tokens: func() (oauth2.TokenSource, error) { return failingTokens{failure}, nil }}
		answer, ok := errors.AsType[*object.Error](b.Delete(t.Context(), "key"))
		if passing := ok && answer.Fault == object.Transient; passing != want {
			t.Errorf("HTTP %d gave %v", status, answer)
		}
	}
}
