package gcs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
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
