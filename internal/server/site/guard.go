package site

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// TokenVariable is the environment variable that holds the token. A flag would be visible to every user of the machine.
const TokenVariable = "LAKETUNE_SERVE_TOKEN"

const minTokenLength = 16

// Address returns the HOST:PORT to listen on for a --listen value. It fails if the token is too weak, or is missing for
// an address other than loopback.
func Address(text, token string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if _, bare := strconv.ParseUint(text, 10, 16); bare == nil {
		host = "localhost"
		port = text
		err = nil
	}
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", fmt.Errorf("--listen takes HOST:PORT or PORT, such as 127.0.0.1:8610, and not %q", text)
	}
	switch {
	case token != "" && (len(token) < minTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII })):
		return "", fmt.Errorf("%s must have at least %d characters, all of them ASCII and none a space", TokenVariable, minTokenLength)
	case token == "" && !isLoopback(host):
		return "", fmt.Errorf("%s can be reached from other machines, so set %s to a secret of at least %d characters", text, TokenVariable, minTokenLength)
	case strings.EqualFold(host, "localhost"): // A resolver could map it to any address.
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// guard wraps a handler to reject unauthenticated and cross-origin requests.
func guard(token string, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		// Forbid framing, which would allow clickjacking of the run button. Each page sets the rest of its policy
		// itself.
		header.Set("Content-Security-Policy", "frame-ancestors 'none'; form-action 'self'; base-uri 'none'")
		switch {
		case token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()): // Prevents DNS rebinding.
			fail(w, r, http.StatusForbidden, "without "+TokenVariable+", only localhost and loopback addresses are served")
		case origins.Check(r) != nil:
			fail(w, r, http.StatusForbidden, "another site may not start work")
		case token != "" && r.URL.Path != healthPath && !hasToken(r, token):
			header.Set("WWW-Authenticate", `Basic realm="laketune"`)
			fail(w, r, http.StatusUnauthorized, "send the token as a bearer token, or as the password of any user")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func hasToken(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(rest)
	}
	have := sha256.Sum256([]byte(given))
	want := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(have[:], want[:]) == 1
}
