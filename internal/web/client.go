// Package web holds the shared HTTP client, URL parsing, and the redaction of secrets.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const (
	// maxConnections limits the connections to one host. Idle ones are all kept, so that the next burst need not dial
	// again.
	maxConnections = 256
	// stallTime is how long a request may go without transferring a byte before it is aborted.
	stallTime = 2 * time.Minute
)

// Client returns the shared HTTP client. It follows no redirects, so a credential reaches only the host that it was
// sent to.
var Client = sync.OnceValue(func() *http.Client { return newClient(stallTime, nil) })

// ClientTrusting is like Client, but trusts the given certificate authorities instead of the system's.
func ClientTrusting(roots *x509.CertPool) *http.Client { return newClient(stallTime, roots) }

func newClient(stall time.Duration, roots *x509.CertPool) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	transport.MaxIdleConns = 0
	transport.MaxIdleConnsPerHost = maxConnections
	transport.MaxConnsPerHost = maxConnections
	// Aborting a stalled request closes only its HTTP/2 stream. Without pings, each retry would reuse the same dead
	// connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: stall / 4, PingTimeout: stall / 4}
	transport.DisableCompression = true // Ranges and sizes must refer to the stored bytes.
	transport.ReadBufferSize = 32 << 10
	transport.WriteBufferSize = 32 << 10
	return &http.Client{
		Transport:     watchdog{transport, stall},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// watchdog aborts a request that has stalled. An overall timeout would also abort a slow but healthy transfer.
type watchdog struct {
	next  http.RoundTripper
	stall time.Duration
}

var errStalled = errors.New("the connection stalled")

func (w watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(w.stall, func() { cancel(errStalled) })
	moved := func() { timer.Reset(w.stall) }
	end := func() {
		timer.Stop()
		cancel(nil)
	}
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, moved, func() {}}
	}
	response, err := w.next.RoundTrip(request)
	if err != nil {
		end()
		return nil, err
	}
	response.Body = responseBody{watchedBody{response.Body, moved, end}}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	moved, closed func()
}

func (b watchedBody) Read(buf []byte) (int, error) {
	b.moved()
	return b.ReadCloser.Read(buf)
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

// responseBody wraps every read failure as a net.Error, so that stalls and HTTP/2 stream resets are retried too.
type responseBody struct{ io.ReadCloser }

func (b responseBody) Read(buf []byte) (int, error) {
	n, err := b.ReadCloser.Read(buf)
	if err != nil && !errors.Is(err, io.EOF) && !errors.As(err, new(net.Error)) {
		err = &net.OpError{Op: "read", Err: err}
	}
	return n, err
}

// CheckPrivate returns an error unless the endpoint uses https or is on loopback, so that a bearer token cannot be
// intercepted.
func CheckPrivate(endpoint string) error {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" {
		return fmt.Errorf("the endpoint %s is not a URL", Redact(endpoint))
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	if parsed.Scheme != "https" && !address.IsLoopback() && parsed.Hostname() != "localhost" {
		return fmt.Errorf("the endpoint %s must use https to be sent a token", Redact(endpoint))
	}
	return nil
}

// UnknownHost reports whether a request failed because its host name does not exist, which a retry will not fix.
func UnknownHost(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && lookup.IsNotFound
}
