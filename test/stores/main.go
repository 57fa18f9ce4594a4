// Command stores serves one stand-in for a cloud store on a free loopback port, and prints its URL.
// It ends with its standard input. The clocks of S3 and GCS run 60 days behind, so that their files have expired.
//
//	stores s3|gcs BUCKET
//	stores onelake BLOB_URL LINKS   in front of a Blob account, whose URL holds a SAS
//	stores fabric FOLDER SETUP      Fabric's API, then OneLake, on one line; SETUP is a fabrictest.Setup as JSON
//	stores slow FOLDER DELAY        a Blob account that delays each request; GET /requests gives and resets their count
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/laketune/laketune/internal/storage/gcs/gcstest"
	"github.com/laketune/laketune/internal/storage/onelaketest"
)

func main() {
	if os.Args[1] == "fabric" {
		fmt.Println(serveFabric(os.Args[2], os.Args[3]))
	} else if handler, err := handlerFor(os.Args[1], os.Args[2:]); err == nil {
		fmt.Println(httptest.NewServer(handler).URL)
	} else {
		log.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func handlerFor(kind string, args []string) (http.Handler, error) {
	switch kind {
	case "s3":
		backend := s3mem.New(s3mem.WithTimeSource(behind{}))
		return gofakes3.New(backend).Server(), backend.CreateBucket(args[0])
	case "gcs":
		return gcstest.New(args[0], behind{}.Now), nil
	case "onelake":
		account, err := url.Parse(args[0])
		proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(account) }}
		return onelaketest.Front(proxy, args[1]), err
	case "slow":
		delay, err := time.ParseDuration(args[1])
		return delayed(onelaketest.Blobs(args[0]), delay), err
	}
	return nil, fmt.Errorf("there is no store %q", kind)
}

type behind struct{}

func (behind) Now() time.Time                       { return time.Now().UTC().AddDate(0, 0, -60) }
func (b behind) Since(then time.Time) time.Duration { return b.Now().Sub(then) }

func delayed(next http.Handler, delay time.Duration) http.Handler {
	var requests atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/requests" {
			fmt.Fprint(w, requests.Swap(0))
			return
		}
		requests.Add(1)
		time.Sleep(delay)
		next.ServeHTTP(w, r)
	})
}
