package web

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Location is a parsed storage URL.
type Location struct {
	Scheme string // in lower case
	User   string // decoded; in Hadoop's URLs, the container
	Host   string
	Path   string // decoded, with no slash at either end
	Query  string // may hold a signature
}

// Split parses a storage URL. Unlike url.Parse, it accepts the spaces and stray percent signs of pasted URLs. Its
// errors never hold a secret.
func Split(text string) (Location, error) {
	scheme, rest, isURL := strings.Cut(strings.TrimSpace(text), "://")
	rest, _, hasFragment := strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	authority, folder, _ := strings.Cut(rest, "/")
	location := Location{Scheme: strings.ToLower(scheme), Host: authority, Query: query}
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		location.User = unescape(authority[:at])
		location.Host = authority[at+1:]
	}
	folder = unescape(folder)
	location.Path = path.Clean("/" + folder)[1:]
	switch {
	case !isURL || location.Host == "":
		return location, fmt.Errorf("%s has no host or bucket after ://", Redact(text))
	case passwordPattern.MatchString(text):
		return location, fmt.Errorf("%s holds a password: give credentials in the environment", Redact(text))
	case slices.Contains(strings.Split(folder, "/"), ".."):
		return location, fmt.Errorf("%s has .. in its path: give the folder itself", Redact(text))
	case hasFragment && location.Scheme != "https":
		return location, fmt.Errorf("%s has a # in it: write %%23 if that is part of a name", Redact(text))
	}
	return location, nil
}

// Of converts a parsed URI to a Location.
func Of(uri *url.URL) Location {
	return Location{Scheme: uri.Scheme, User: uri.User.Username(), Host: uri.Host, Path: path.Clean("/" + uri.Path)[1:]}
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// Escape percent-encodes whitespace, %, ? and # in a path, so that Split parses it back. Other characters stay
// readable.
func Escape(name string) string {
	var escaped strings.Builder
	for name != "" {
		char, size := utf8.DecodeRuneInString(name)
		if unicode.IsSpace(char) || strings.ContainsRune("%?#", char) {
			escaped.WriteString(url.PathEscape(name[:size]))
		} else {
			escaped.WriteString(name[:size])
		}
		name = name[size:]
	}
	return escaped.String()
}
