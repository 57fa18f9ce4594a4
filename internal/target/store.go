package target

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/local"
	"github.com/laketune/laketune/internal/web"
)

// Access says how stores are opened.
type Access struct {
	// ReadOnly makes the store refuse every write.
	ReadOnly bool
	// SignIn gives the tokens for OneLake and Azure. Nil follows the environment.
	SignIn *auth.Credential
	// S3WritersAreSafe is the user's word that no other writer on S3 overwrites commits.
	S3WritersAreSafe bool
}

// urlPattern wants two letters, since C://data is a path.
var urlPattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://|^(?i:file):/`)

// Open gives the store that holds a URL or a local path, and its name there. It makes no request.
func (a Access) Open(location string) (store storage.Store, name string, err error) {
	switch scheme := urlPattern.FindStringSubmatch(strings.TrimSpace(location)); {
	case location == "": // An unset shell variable must not stand for the current folder.
		err = errors.New("the path is empty")
	case scheme == nil:
		store = local.New()
		name, err = local.Name(location)
	case scheme[1] == "" || strings.EqualFold(scheme[1], "file"):
		store, name, err = openFileURL(location)
	default:
		err = refusal.New("%s:// is not supported: only local paths are", scheme[1])
	}
	if err == nil && a.ReadOnly {
		store = storage.ReadOnly(store)
	}
	return store, name, err
}

func openFileURL(location string) (storage.Store, string, error) {
	store := local.New()
	if uri, err := url.Parse(location); err == nil && !strings.ContainsAny(location, "?#") {
		if name, ok := store.Resolve(uri); ok {
			return store, name, nil
		}
	}
	return nil, "", fmt.Errorf("%s is not a local file URL: give the plain path", redact(location))
}

// redact drops the parts of a URL that can hold a password or a signature.
func redact(location string) string { return web.Redact(location) }
