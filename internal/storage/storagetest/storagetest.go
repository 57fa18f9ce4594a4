// Package storagetest holds the conformance suite that every store must pass, and a store that injects faults.
package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
)

// Run runs the conformance suite. Each call of open must return the store and the name of a new, empty folder in it.
func Run(t *testing.T, open func(*testing.T) (store storage.Store, folder string)) {
	for name, test := range map[string]func(suite){
		"upload and read":   suite.uploadAndRead,
		"large file":        suite.largeFile,
		"abort":             suite.abort,
		"long listing":      suite.longListing,
		"missing names":     suite.missingNames,
		"list":              suite.listing,
		"put if absent":     suite.putIfAbsent,
		"replace, delete":   suite.replaceAndDelete,
		"one winner a race": suite.race,
	} {
		t.Run(name, func(t *testing.T) {
			store, folder := open(t)
			test(suite{t, store, folder + "/"})
		})
	}
}

type suite struct {
	*testing.T
	store storage.Store
	root  string
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) start(name, content string) storage.Upload {
	s.Helper()
	upload, err := s.store.Create(s.Context(), s.root+name)
	s.must(err)
	_, err = upload.Write([]byte(content))
	s.must(err)
	return upload
}

func (s suite) write(name, content string) {
	s.Helper()
	upload := s.start(name, content)
	s.must(upload.Finish())
	s.must(upload.Sync())
}

func (s suite) wantContent(name, want string) {
	s.Helper()
	for _, buf := range [][]byte{nil, make([]byte, 1), make([]byte, 1000)} {
		if got, err := s.store.Read(s.Context(), s.root+name, buf); err != nil || string(got) != want {
			s.Fatalf("%s holds %q, %v; want %q", name, got, err, want)
		}
	}
}

func (s suite) wantMissing(name string) {
	s.Helper()
	if _, err := s.store.Read(s.Context(), s.root+name, nil); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("reading %s gave %v, want fs.ErrNotExist", name, err)
	}
	if _, err := s.store.Open(s.Context(), s.root+name); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("opening %s gave %v, want fs.ErrNotExist", name, err)
	}
}

func (s suite) wantListing(folder string, options storage.ListOptions, want map[string]storage.Kind) {
	s.Helper()
	got := map[string]storage.Kind{}
	for entry, err := range s.store.List(s.Context(), s.root+folder, options) {
		s.must(err)
		got[entry.Name] = entry.Kind
		if !options.NamesOnly && entry.Kind == storage.KindFile && (entry.Size == 0 || entry.Modified.IsZero()) {
			s.Errorf("%+v lacks its size or time", entry)
		}
	}
	if !maps.Equal(got, want) {
		s.Errorf("listed %v, want %v", got, want)
	}
}

func (s suite) uploadAndRead() {
	const name = "p=a%3Ab c/é+#/file"
	upload := s.start(name, "0123456789")
	s.must(upload.Finish())
	s.wantContent(name, "0123456789")
	s.must(upload.Sync())

	file, err := s.store.Open(s.Context(), s.root+name)
	s.must(err)
	part := make([]byte, 3)
	_, err = file.ReadAt(part, 4)
	s.must(err)
	if string(part) != "456" || file.Size() != 10 {
		s.Errorf("read %q from a file of %d bytes", part, file.Size())
	}
	if n, err := file.ReadAt(part, 8); n != 2 || err == nil {
		s.Errorf("a read past the end gave %d, %v", n, err)
	}
	s.must(file.Close())

	s.write("empty", "")
	s.wantContent("empty", "")
	file, err = s.store.Open(s.Context(), s.root+"empty")
	s.must(err)
	if file.Size() != 0 {
		s.Errorf("an empty file has %d bytes", file.Size())
	}
	s.must(file.Close())
}

// largeFile tests a file that needs a multipart upload and several ranged reads in an object store.
func (s suite) largeFile() {
	content := make([]byte, 2*object.PartSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	s.write("large", string(content))
	file, err := s.store.Open(s.Context(), s.root+"large")
	s.must(err)
	got := make([]byte, len(content)-3)
	if n, _ := file.ReadAt(got, 3); n != len(got) || !bytes.Equal(got, content[3:]) || file.Size() != int64(len(content)) {
		s.Errorf("%d bytes were read of %d, or they are not those written", n, file.Size())
	}
	s.must(file.Close())

	s.must(s.start("abandoned", string(content[:object.PartSize+1])).Abort())
	s.wantMissing("abandoned")
}

// longListing tests a listing that is longer than one page of the OneLake and GCS fakes.
func (s suite) longListing() {
	want := map[string]storage.Kind{"p=a%3Ab c+é": storage.KindFolder}
	s.write("d/p=a%3Ab c+é/a b+%20", "x")
	for i := range 25 {
		want[fmt.Sprint(i)] = storage.KindFile
		s.write(fmt.Sprint("d/", i), "x")
	}
	s.wantListing("d", storage.ListOptions{}, want)
	s.wantListing("d/p=a%3Ab c+é", storage.ListOptions{}, map[string]storage.Kind{"a b+%20": storage.KindFile})
}

func (s suite) abort() {
	s.must(s.start("early", "x").Abort())
	s.wantMissing("early")

	upload := s.start("late", "x")
	s.must(upload.Finish())
	s.must(upload.Sync())
	s.must(upload.Abort())
	s.wantMissing("late")
}

func (s suite) missingNames() {
	s.wantMissing("nothing")
	var last error
	for _, last = range s.store.List(s.Context(), s.root+"nothing", storage.ListOptions{}) {
		break
	}
	if !errors.Is(last, fs.ErrNotExist) {
		s.Errorf("listing a missing folder gave %v", last)
	}
}

func (s suite) listing() {
	for _, name := range []string{"d/a", "d/b", "d/c/nested", "dx"} {
		s.write(name, "x")
	}
	want := map[string]storage.Kind{"a": storage.KindFile, "b": storage.KindFile, "c": storage.KindFolder}
	s.wantListing("d", storage.ListOptions{}, want)
	delete(want, "a")
	s.wantListing("d", storage.ListOptions{After: "a", NamesOnly: true}, want)
}

func (s suite) putIfAbsent() {
	for i, want := range []storage.Outcome{storage.Created, storage.Exists} {
		got, err := s.store.PutIfAbsent(s.Context(), s.root+"log/0", strings.NewReader(fmt.Sprint(i)))
		if got != want || err != nil {
			s.Fatalf("put %d gave %v, %v; want %v", i, got, err, want)
		}
	}
	s.wantContent("log/0", "0")
	s.wantListing("log", storage.ListOptions{}, map[string]storage.Kind{"0": storage.KindFile})
}

func (s suite) race() {
	outcomes := make([]storage.Outcome, 8)
	var writers sync.WaitGroup
	for i := range outcomes {
		writers.Go(func() {
			var err error
			outcomes[i], err = s.store.PutIfAbsent(s.Context(), s.root+"log/0", strings.NewReader(fmt.Sprint(i)))
			if err != nil {
				s.Error(err)
			}
		})
	}
	writers.Wait()
	winners := 0
	for i, outcome := range outcomes {
		if outcome == storage.Created {
			winners++
			s.wantContent("log/0", fmt.Sprint(i))
		}
	}
	if winners != 1 {
		s.Errorf("%d writers won", winners)
	}
}

func (s suite) replaceAndDelete() {
	for _, content := range []string{"the first", "second"} {
		s.must(s.store.Replace(s.Context(), s.root+"hint", []byte(content)))
		s.wantContent("hint", content)
	}
	s.must(s.store.Delete(s.Context(), s.root+"hint"))
	s.wantMissing("hint")

	s.write("full/file", "x")
	_ = s.store.Delete(s.Context(), s.root+"full") // An object store has no folders, so this may succeed.
	s.wantContent("full/file", "x")
}
