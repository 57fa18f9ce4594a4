package web

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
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
	if !errors.Is(err, errStalled) || !errors.As(err, new(net.Error)) { // Only a network's error is retried.
		t.Errorf("got %v", err)
	}
}

// silenced stops answering without closing, as a connection does that a firewall has forgotten.
type silenced struct {
	net.Conn
	silent *atomic.Bool
}

func (s silenced) Write(data []byte) (int, error) {
	if s.silent.Load() {
		return len(data), nil
	}
	return s.Conn.Write(data)
}

func TestADeadHTTP2ConnectionIsGivenUp(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	client, dials, silent := newClient(time.Second, roots), new(atomic.Int64), new(atomic.Bool)
	client.Transport.(watchdog).next.(*http.Transport).DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if dials.Add(1) == 1 {
			conn = silenced{conn, silent}
		}
		return conn, err
	}
	call := func() error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
		response, err := client.Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		return err
	}
	_ = call()
	silent.Store(true)
	for attempt := 1; call() != nil; attempt++ {
		if attempt == 5 {
			t.Fatal("every attempt went to the dead connection")
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for line, want := range map[string]time.Duration{
		"Retry-After: 7": 7 * time.Second, "Retry-After: -7": 0, "Retry-After: soon": 0, "Retry-After: Mon, 02 Jan 2006 15:04:05 GMT": 0,
		"Retry-After: 99999999999999999999": (1<<31 - 1) * time.Second, "x-ms-retry-after-ms: 250": 250 * time.Millisecond,
	} {
		header := http.Header{}
		name, value, _ := strings.Cut(line, ": ")
		if header.Set(name, value); RetryAfter(header) != want {
			t.Errorf("%s gave %s", line, RetryAfter(header))
		}
	}
}
