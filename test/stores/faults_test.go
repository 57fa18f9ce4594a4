package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
	"github.com/laketune/laketune/internal/tabletest"
)

// once meddles with the first of each request, and passes on its repeats.
func once(meddle meddler) meddler {
	var seen sync.Map
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		request := fmt.Sprint(r.Method, r.URL, r.Header["Range"], r.Header["X-Ms-Range"], r.Header["Content-Range"])
		if _, repeat := seen.LoadOrStore(request, true); repeat || strings.Contains(request, ".laketune-probe") {
			store.ServeHTTP(w, r)
		} else {
			meddle(w, r, store)
		}
	}
}

func answer(status int) meddler {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
	}
}

// breakOff lets a request take effect, and ends the connection half way through the body of the answer, or before it.
func breakOff(w http.ResponseWriter, r *http.Request, store http.Handler) {
	whole := httptest.NewRecorder()
	store.ServeHTTP(whole, r)
	if whole.Body.Len() > 0 && r.Method != http.MethodHead {
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}

func TestEveryCallSurvivesOneFault(t *testing.T) {
	content := bytes.Repeat([]byte("0123456"), object.PartSize/7+1)
	faults := map[string]meddler{"throttled": answer(http.StatusTooManyRequests), "broken": breakOff}
	for name, fault := range faults {
		for _, kind := range []string{"onelake", "s3", "gcs"} { // OneLake's calls include all of Azure's but the listing.
			t.Run(name+"/"+kind, func(t *testing.T) {
				r, ctx := serve(t, kind, once(fault)), t.Context()
				upload, err := r.Create(ctx, r.folder+"/t/file")
				must(t, err)
				_, err = upload.Write(content)
				must(t, errors.Join(err, upload.Finish()))
				file, err := r.Open(ctx, r.folder+"/t/file")
				must(t, err)
				got := make([]byte, len(content))
				if _, err = file.ReadAt(got, 0); err != nil || !bytes.Equal(got, content) {
					t.Errorf("the file differs: %v", err)
				}
				for entry, err := range r.List(ctx, r.folder+"/t", storage.ListOptions{}) {
					if err != nil || entry.Size != int64(len(content)) {
						t.Errorf("listed %v, %v", entry, err)
					}
				}
				must(t, r.Delete(ctx, r.folder+"/t/file"))
			})
		}
	}
}

func TestACommitWhoseAnswerIsLostLandsOnce(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		lose := once(breakOff)
		r := serve(t, kind, func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method != http.MethodGet && strings.Contains(r.URL.String(), "01.json") {
				lose(w, r, store)
			} else {
				store.ServeHTTP(w, r)
			}
		})
		table := delta.Table{Store: r.Store, Root: r.folder + "/t"}
		must(t, tabletest.Spec{Files: 1}.Write(t.Context(), table))
		snapshot, err := table.Snapshot(t.Context())
		if must(t, err); snapshot.Version != 1 {
			t.Errorf("the table is at version %d", snapshot.Version)
		}
	})
}

func TestNothingFollowsARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	forEachKind(t, func(t *testing.T, kind string) {
		for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
			r := serve(t, kind, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), status)
			})
			_, err := r.Read(t.Context(), r.folder+"/t/file", nil)
			wantMessage(t, err, "credentials never follow")
		}
	})
	r := serve(t, "gcs", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Location", elsewhere.URL+"/session")
	})
	upload, err := r.Create(t.Context(), r.folder+"/file")
	must(t, err)
	_, err = upload.Write(make([]byte, object.PartSize+1))
	wantMessage(t, err, "credentials never follow")
}

func wantMessage(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v; want %q in it, and no secret", err, words)
	}
}

func TestMessagesNameTheNextStep(t *testing.T) {
	for _, c := range []struct {
		kind       string
		status     int
		code, want string
	}{
		{"onelake", 401, "Unauthorized", "sign in again"},
		{"onelake", 403, "Forbidden", "workspace role Contributor"},
		{"onelake", 404, "WorkspaceNotFound", "no workspace bucket"},
		{"onelake", 400, "FriendlyNameSupportDisabled", "both by name"},
		{"azure", 403, "AuthenticationFailed", "key was not accepted"},
		{"azure", 403, "AuthorizationFailure", "firewall"},
		{"azure", 404, "ContainerNotFound", "no container bucket"},
		{"azure-sas", 403, "AuthenticationFailed", "make a new one"},
		{"azure-sas", 403, "AuthorizationPermissionMismatch", "needs read and list"},
		{"s3", 403, "AccessDenied", "s3:GetObject"},
		{"s3", 400, "ExpiredToken", "sign in again"},
		{"s3", 403, "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY"},
		{"s3", 404, "NoSuchBucket", "no bucket bucket"},
		{"gcs", 401, "", "gcloud auth"},
		{"gcs", 403, "", "Storage Object Viewer"},
	} {
		t.Run(c.kind+"/"+c.code, func(t *testing.T) {
			r := serve(t, c.kind, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
				w.Header().Set("x-ms-error-code", c.code)
				w.WriteHeader(c.status)
				fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No</Message><Signed>%s</Signed></Error>", c.code, secret)
			})
			_, err := r.Read(t.Context(), r.folder+"/t/file", nil)
			if wantMessage(t, err, c.want); errors.Is(err, fs.ErrNotExist) {
				t.Error("it passes for a missing file")
			}
		})
	}
}

func TestAStoreThatNeverAnswersIsNamedWithoutItsSignature(t *testing.T) {
	r := serve(t, "azure-sas", func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	_, err := r.Read(t.Context(), r.folder+"/file", nil)
	wantMessage(t, err, "abfss://bucket@lake.dfs.core.windows.net/lake/file: the store cannot be reached")
}

func TestS3IsWrittenOnlyOnTheUsersWord(t *testing.T) {
	var requests atomic.Int64
	r := serve(t, "s3", func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		requests.Add(1)
		r.Header.Del("If-None-Match")
		store.ServeHTTP(w, r)
	})
	wary := access
	wary.S3WritersAreSafe = false
	store, _, err := wary.Open(r.url)
	must(t, err)
	_, err = store.Create(t.Context(), r.folder+"/file")
	if wantMessage(t, err, "--s3-writers-are-safe"); !refusal.Is(err) || requests.Load() > 0 {
		t.Errorf("%v after %d requests", err, requests.Load())
	}

	// This server ignores the condition, as old ones do.
	outcome, err := r.PutIfAbsent(t.Context(), r.folder+"/0.json", strings.NewReader("x"))
	if wantMessage(t, err, "ignores the condition"); outcome != storage.Absent || !refusal.Is(err) {
		t.Errorf("the outcome is %v", outcome)
	}
}
