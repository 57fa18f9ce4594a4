package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/storage"
)

// names lists a folder from some name on, as the search for new commits does.
func (r rig) names(t *testing.T, folder string) (names []string, err error) {
	for entry, err := range r.List(t.Context(), r.folder+folder, storage.ListOptions{After: "0"}) {
		if names = append(names, entry.Name); err != nil || len(names) > 100 {
			return names, err
		}
	}
	return names, nil
}

func saying(body string, headers ...string) meddler {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		fmt.Fprint(w, body)
	}
}

func TestAnAnswerThatIsNoListingIsNotAnEmptyFolder(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		for _, body := range []string{"", "<html><body>Sign in to the network</body></html>"} {
			if _, err := serve(t, kind, saying(body)).names(t, "/t"); err == nil || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%q gave %v", body, err)
			}
		}
	})
}

func TestAListingIsNeitherCutShortNorEndless(t *testing.T) {
	_, err := serve(t, "s3", saying("<ListBucketResult><Name>bucket</Name><IsTruncated>true</IsTruncated></ListBucketResult>")).names(t, "/t")
	wantMessage(t, err, "ListObjectsV2")

	_, err = serve(t, "gcs", saying(`{"nextPageToken":"again","items":[{"name":"lake/t/a"}]}`)).names(t, "/t")
	wantMessage(t, err, "circle")

	names, err := serve(t, "onelake", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.URL.Query().Get("continuation") == "" {
			fmt.Fprint(w, `{"paths":[],"ContinuationToken":"more"}`)
		} else {
			fmt.Fprint(w, `{"paths":[{"name":"Shop.Lakehouse/Tables/t/a"}],"ContinuationToken":null}`)
		}
	}).names(t, "/t")
	if err != nil || len(names) != 1 {
		t.Errorf("OneLake listed %v, %v", names, err)
	}
}

func TestAFileInOneLakeIsNotAFolderThatHoldsItself(t *testing.T) {
	names, err := serve(t, "onelake", saying(`{"paths":[{"name":"Shop.Lakehouse/Tables/file","contentLength":"3"}]}`)).names(t, "/file")
	if len(names) > 0 && !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("listed %v, %v", names, err)
	}
}

func TestAGatewaysErrorPageIsRetried(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		r := serve(t, kind, once(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusBadGateway)
			fmt.Fprint(w, "<html><body><h1>502 Bad Gateway</h1><hr>nginx</body></html>")
		}))
		if _, err := r.Read(t.Context(), r.folder+"/file", nil); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	})
}

func TestS3TakesTheRegionFromEachAnswerThatNamesIt(t *testing.T) {
	for code, status := range map[string]int{
		"PermanentRedirect": 301, "TemporaryRedirect": 307, "AuthorizationHeaderMalformed": 400, "IllegalLocationConstraintException": 400,
	} {
		r := serve(t, "s3", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			if !strings.Contains(r.Header.Get("Authorization"), "/af-south-1/") {
				w.Header().Set("X-Amz-Bucket-Region", "af-south-1")
				w.WriteHeader(status)
				fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
			}
		})
		if _, err := r.Read(t.Context(), r.folder+"/file", nil); err != nil {
			t.Errorf("%s: %v", code, err)
		}
	}
}
