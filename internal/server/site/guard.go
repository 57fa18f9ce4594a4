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

// TokenVariable names the environment variable that holds the token. A flag would show it to every user of the machine.
const TokenVariable = "LAKETUNE_SERVE_TOKEN"

const shortestToken = 16

// Address gives the one to listen on for what the user typed, or refuses it as unsafe with this token.
func Address(text, token string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if _, bare := strconv.ParseUint(text, 10, 16); bare == nil {
		host, port, err = "localhost", text, nil
	}
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", fmt.Errorf("--listen takes HOST:PORT or PORT, such as 127.0.0.1:8610, and not %q", text)
	}
	switch {
	case token != "" && (len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII })):
		return "", fmt.Errorf("%s must have at least %d characters, all of them ASCII and none a space", TokenVariable, shortestToken)
	case token == "" && !isLoopback(host):
		return "", fmt.Errorf("%s can be reached from other machines, so set %s to a secret of at least %d characters", text, TokenVariable, shortestToken)
	case strings.EqualFold(host, "localhost"): // A resolver could give it any address.
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// guard keeps strangers out, and the pages of other sites that the user's browser has open.
func guard(token string, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		// Each page's own policy does the rest. In a frame, its button could be put under the user's pointer.
		header.Set("Content-Security-Policy", "frame-ancestors 'none'; form-action 'self'; base-uri 'none'")
		switch {
		case token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()): // A site can make its own name resolve to loopback.
			fail(w, r, http.StatusForbidden, "without "+TokenVariable+", only localhost and loopback addresses are served")
		case origins.Check(r) != nil:
			fail(w, r, http.StatusForbidden, "another site may not start work")
		case token != "" && r.URL.Path != healthPath && !presents(r, token):
			header.Set("WWW-Authenticate", `Basic realm="laketune"`)
			fail(w, r, http.StatusUnauthorized, "send the token as a bearer token, or as the password of any user")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func presents(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(rest)
	}
	have, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(have[:], want[:]) == 1
}
