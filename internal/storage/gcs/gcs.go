// Package gcs implements storage.Store for Google Cloud Storage. It authenticates with Google's library but calls the
// JSON API directly, because Google's storage clients would add gRPC and OpenTelemetry to every start of the program.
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

// Scheme is the URL scheme of GCS.
const Scheme = "gs"

const scope = "https://www.googleapis.com/auth/devstorage.read_write"

type bucket struct {
	endpoint, name string
	// tokens is nil for an emulator, which needs no credentials.
	tokens func() (oauth2.TokenSource, error)
}

// Open returns the store for a bucket, and the location's name in it. It uses the application default credentials.
func Open(location web.Location) (storage.Store, string, error) {
	if location.User != "" {
		return nil, "", errors.New("a GCS URL is gs://BUCKET/PATH, with credentials in the environment")
	}
	b := &bucket{endpoint: "https://storage.googleapis.com", name: location.Host, tokens: sync.OnceValues(defaultTokens)}
	if emulator := strings.TrimSuffix(os.Getenv("STORAGE_EMULATOR_HOST"), "/"); strings.Contains(emulator, "://") {
		b.endpoint, b.tokens = emulator, nil
	} else if emulator != "" {
		b.endpoint = "http://" + emulator
		b.tokens = nil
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
		// Make temporary failures retryable. The library does not retry, and a long run needs a new token every hour.
		if answer := object.Answer(refused.Response, "", "Google's sign-in service is failing"); answer.Fault == object.Transient {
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

// call sends a request and returns the response, whose body the caller must close. content may be nil. headers
// alternates names and values.
func (b *bucket) call(ctx context.Context, method, url string, content *io.SectionReader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	if content != nil && content.Size() > 0 {
		request.Body = io.NopCloser(content)
		request.ContentLength = content.Size()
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

// drain reads and closes a response's body, so that the connection can be reused.
func drain(response *http.Response, err error) (*http.Response, error) {
	if err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	return response, err
}

func (b *bucket) explain(response *http.Response) error {
	var body struct{ Error struct{ Message string } }
	text, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	_ = json.Unmarshal(text, &body) // Downloads answer in plain text.
	answer := object.Answer(response, "", body.Error.Message)
	switch {
	case answer.Fault == object.Missing && strings.Contains(string(text), "bucket does not exist"):
		answer.Fault = object.Rejected
		answer.Detail = "there is no bucket " + b.name + ": check the URL"
	case answer.Status == http.StatusUnauthorized:
		answer.Detail = "the sign-in has expired: run gcloud auth application-default login"
	case answer.Fault == object.Denied:
		answer.Detail = cmp.Or(answer.Detail, "access is denied") +
			": reading needs the role Storage Object Viewer, and changing tables Storage Object User"
	}
	return answer
}
