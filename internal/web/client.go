// Package web holds what every call to a service shares: one HTTP client, and the rules that keep secrets in.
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
	// connections bounds the calls in flight to one host. All are kept, so that the next burst need not dial again.
	connections = 256
	// stallTime is how long a call may go without moving a byte before it counts as broken.
	stallTime = 2 * time.Minute
)

// Client follows no redirect, so a credential reaches only the host that it was sent to.
var Client = sync.OnceValue(func() *http.Client { return newClient(stallTime, nil) })

// ClientTrusting is a Client that trusts other authorities than the system's.
func ClientTrusting(roots *x509.CertPool) *http.Client { return newClient(stallTime, roots) }

func newClient(stall time.Duration, roots *x509.CertPool) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost, transport.MaxConnsPerHost = 0, connections, connections
	// Ending a stalled call ends only its stream, and without a ping each retry would take the same dead connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: stall / 4, PingTimeout: stall / 4}
	transport.DisableCompression = true // Ranges and sizes are those of the stored bytes.
	transport.ReadBufferSize, transport.WriteBufferSize = 32<<10, 32<<10
	return &http.Client{
		Transport:     watchdog{transport, stall},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// watchdog ends a call that has stalled. A limit on the whole call would also end a slow, healthy transfer.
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
	response.Body = answerBody{watchedBody{response.Body, moved, end}}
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

// answerBody reports every failure as the network's, which a stall or HTTP/2's reset of a stream by itself is not.
type answerBody struct{ io.ReadCloser }

func (b answerBody) Read(buf []byte) (int, error) {
	n, err := b.ReadCloser.Read(buf)
	if err != nil && !errors.Is(err, io.EOF) && !errors.As(err, new(net.Error)) {
		err = &net.OpError{Op: "read", Err: err}
	}
	return n, err
}

// CheckPrivate refuses an endpoint on the way to which others could read a bearer token.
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

// UnknownHost reports whether a call failed because its host has no address, which no retry will change.
func UnknownHost(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && lookup.IsNotFound
}
