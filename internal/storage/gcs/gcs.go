// Package gcs is the store for Google Cloud Storage. It signs in with Google's library and makes its few calls on the
// JSON API itself, because Google's storage clients bring gRPC and OpenTelemetry into every start of the program.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
	"github.com/laketune/laketune/internal/web"
)

// Scheme is that of GCS's URLs.
const Scheme = "gs"

const scope = "https://www.googleapis.com/auth/devstorage.read_write"

type bucket struct {
	endpoint, name string
	// tokens is nil for an emulator, which is sent none.
	tokens func() (oauth2.TokenSource, error)
}

// Open gives the store for a bucket, reached with the application default credentials, and the location's name in it.
func Open(location web.Location) (storage.Store, string, error) {
	if location.User != "" {
		return nil, "", errors.New("a GCS URL is gs://BUCKET/PATH, with credentials in the environment")
	}
	b := &bucket{endpoint: "https://storage.googleapis.com", name: location.Host, tokens: sync.OnceValues(defaultTokens)}
	if emulator := strings.TrimSuffix(os.Getenv("STORAGE_EMULATOR_HOST"), "/"); strings.Contains(emulator, "://") {
		b.endpoint, b.tokens = emulator, nil
	} else if emulator != "" {
		b.endpoint, b.tokens = "http://"+emulator, nil
	}
	options := object.Options{
		Location: func(key string) string { return Scheme + "://" + b.name + "/" + web.Escape(key) },
		Resolve: func(other web.Location) (string, bool) {
			return other.Path, other.Scheme == Scheme && other.Host == b.name
		},
		PartsInOrder: true,
	}
	return object.New(b, options), options.Name(location.Path), nil
}

func defaultTokens() (oauth2.TokenSource, error) {
	return google.DefaultTokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, web.Client()), scope)
}

func (b *bucket) authorize(request *http.Request) error {
	if b.tokens == nil {
		return nil
	}
	var token *oauth2.Token
	source, err := b.tokens()
	if err == nil {
		token, err = source.Token()
	}
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library tries once, and a long run asks for a token every hour.
		if answer := object.Answer(refused.Response, "", "Google's sign-in service is failing"); answer.Fault == object.Passing {
			return answer
		}
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("sign-in to Google Cloud failed (%s): run gcloud auth application-default login, "+
			"or set GOOGLE_APPLICATION_CREDENTIALS", cause)
	}
	token.SetAuthHeader(request)
	return nil
}

// call gives a response whose body the caller closes. The content may be nil, and headers come in pairs.
func (b *bucket) call(ctx context.Context, method, url string, content *io.SectionReader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	if content != nil && content.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(content), content.Size()
	}
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	if err := b.authorize(request); err != nil {
		return nil, err
	}
	response, err := web.Client().Do(request)
	if err != nil {
		return nil, err
	}
	resumable := response.StatusCode == statusIncomplete && request.Header.Get("Content-Range") != ""
	if response.StatusCode < http.StatusMultipleChoices || resumable {
		return response, nil
	}
	defer response.Body.Close()
	return nil, b.explain(response)
}

// finish reads a response to its end, which keeps its connection.
func finish(response *http.Response, err error) (*http.Response, error) {
	if err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	return response, err
}

func (b *bucket) explain(response *http.Response) error {
	var said struct{ Error struct{ Message string } }
	text, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	_ = json.Unmarshal(text, &said) // Downloads answer in plain text.
	answer := object.Answer(response, "", said.Error.Message)
	switch {
	case answer.Fault == object.Missing && strings.Contains(string(text), "bucket does not exist"):
		answer.Fault, answer.Detail = object.Rejected, "there is no bucket "+b.name+": check the URL"
	case answer.Status == http.StatusUnauthorized:
		answer.Detail = "the sign-in has expired: run gcloud auth application-default login"
	case answer.Fault == object.Denied:
		answer.Detail = cmp.Or(answer.Detail, "access is denied") +
			": reading needs the role Storage Object Viewer, and changing tables Storage Object User"
	}
	return answer
}
