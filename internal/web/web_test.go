package web

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		`Get "https://h/a b?sv=1&sig=S": EOF`:  `Get "https://h/a b": EOF`,
		"delta.`az://c/t?sig=S` WHERE p = 1":   "delta.`az://c/t` WHERE p = 1",
		"delta.`az://c/t` WHERE p = 'why?'":    "delta.`az://c/t` WHERE p = 'why?'",
		"s3://key:S/S@bucket/t":                "s3://key@bucket/t",
		"AccountName=a;AccountKey=S==;Other=b": "AccountName=a;AccountKey=REDACTED;Other=b",
		"Bearer eyJhbGc.eyJhdWQ.S-_ failed":    "Bearer REDACTED failed",
	} {
		if got := Redact(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestTokensTravelOnlyInPrivate(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"https://lake.example": true, "http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost:1": true,
		"http://lake.example": false, "http://127.0.0.1.example": false, "lake.example": false,
	} {
		if err := CheckPrivate(endpoint); (err == nil) != want {
			t.Errorf("%s gave %v", endpoint, err)
		}
	}
}

func TestAStalledCallEnds(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	response, err := newClient(50*time.Millisecond, nil).Do(request)
	if err == nil {
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
	}
	if !errors.Is(err, errStalled) {
		t.Errorf("got %v", err)
	}
}
