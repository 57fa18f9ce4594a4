package maintain

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

// liveFiles maps each data file to the file of its deletion vector, or to "".
type liveFiles map[string]string

// modelVersion is a version of the table as its writers meant it.
type modelVersion struct {
	files liveFiles
	ended time.Time // when the next version came; zero for the latest
}

// life is a table that writers change and laketune maintains, under a made-up clock.
type life struct {
	*Table
	t        *testing.T
	random   *rand.Rand
	versions []modelVersion
	dated    map[string]bool
	// Versions that ended before these times need no longer have their files, and their log.
	filesFrom, logFrom time.Time
}

func (l *life) live() liveFiles { return l.versions[len(l.versions)-1].files }

func (l *life) record(files liveFiles) {
	l.versions[len(l.versions)-1].ended = time.Now()
	l.versions = append(l.versions, modelVersion{files: files})
}

func (l *life) vectorMember(vector string) []string {
	if vector == "" {
		return nil
	}
	return []string{Vector("p", "file:"+l.Root+"/"+vector)}
}

// become commits, as another writer, whatever turns the live files into these.
func (l *life) become(files liveFiles) {
	lines := []string{info("WRITE", 0, "")}
	for _, name := range slices.Sorted(maps.Keys(l.live())) {
		if vector, kept := files[name]; !kept || vector != l.live()[name] {
			lines = append(lines, Remove(name, 0, l.vectorMember(l.live()[name])...))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if vector, known := l.live()[name]; !known || vector != files[name] {
			lines = append(lines, Add(name, l.vectorMember(files[name])...))
		}
	}
	l.WriteCommit(int64(len(l.versions)), lines...)
	l.record(files)
}

func (l *life) newFile() string {
	name := fmt.Sprintf("p%d/%x", l.random.IntN(3), l.random.Uint64())
	l.Write(name, "0123456789")
	return name
}

// write adds a file, and keeps, removes or deletes rows from each of the others. It may leave an orphan.
func (l *life) write() {
	files, vector := liveFiles{l.newFile(): ""}, l.newFile()
	for _, name := range slices.Sorted(maps.Keys(l.live())) {
		switch l.random.IntN(4) {
		case 0:
		case 1:
			files[name] = vector
		default:
			files[name] = l.live()[name]
		}
	}
	l.become(files)
}

func (l *life) restore() {
	if earlier := l.versions[l.random.IntN(len(l.versions))].files; len(l.missing(earlier)) == 0 {
		l.become(earlier)
	}
}

func (l *life) missing(files liveFiles) []string {
	return slices.DeleteFunc(files.names(), func(name string) bool {
		_, err := os.Stat(l.Path(name))
		return err == nil
	})
}

func (f liveFiles) names() []string {
	names := slices.Concat(slices.Collect(maps.Keys(f)), slices.Collect(maps.Values(f)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// maintain runs one operation. In a third of them a storage call fails.
func (l *life) maintain(retention, logRetention time.Duration) {
	faulty := &storagetest.Faulty{Store: l.Store}
	if l.random.IntN(3) == 0 {
		faults := []storagetest.Fault{storagetest.Refused, storagetest.ReplyLost, storagetest.Outage, storagetest.DiskFull}
		faulty.Fault, faulty.Nth = faults[l.random.IntN(len(faults))], 1+l.random.IntN(30)
	}
	var err error
	switch ctx, table := l.t.Context(), l.Via(faulty); l.random.IntN(4) {
	case 0:
		l.filesFrom = time.Now().Add(-max(retention, SafeRetention))
		_, err = Vacuum(ctx, table, VacuumOptions{Lite: l.random.IntN(2) == 0})
	case 1:
		_, err = Checkpoint(ctx, table, CheckpointOptions{})
	case 2:
		l.logFrom = time.Now().Add(-logRetention)
		_, err = CleanLog(ctx, table, CleanLogOptions{})
	case 3:
		_, err = SetProperties(ctx, table, setting("delta.checkpointInterval", fmt.Sprint(2+l.random.IntN(9))))
	}
	// A log that remembers less than a vacuum must keep is refused, and rightly.
	if err != nil && !faulty.Tripped() && (!refusal.Is(err) || logRetention >= SafeRetention) {
		l.t.Fatal(err)
	}
	for latest := l.Latest().Version; int64(len(l.versions)) <= latest; {
		l.record(l.live())
	}
	l.confirm()
}

// dateNewFiles puts the made-up clock on the files that the operating system has dated by the real one.
func (l *life) dateNewFiles() {
	for _, name := range l.Names("") {
		if !l.dated[name] {
			l.Age(0, name)
			l.dated[name] = true
		}
	}
}

// confirm fails unless every version within retention has its files, and the first, the last and one other can be read.
func (l *life) confirm() {
	firstSince := func(from time.Time) int {
		return slices.IndexFunc(l.versions, func(version modelVersion) bool { return version.ended.IsZero() || version.ended.After(from) })
	}
	for number := firstSince(l.filesFrom); number < len(l.versions); number++ {
		if lost := l.missing(l.versions[number].files); len(lost) > 0 {
			l.t.Fatalf("version %d of %d has lost %s", number, len(l.versions), lost)
		}
	}
	first, last := firstSince(l.logFrom), len(l.versions)-1
	for _, number := range []int{first, first + l.random.IntN(last-first+1), last} {
		Equal(l.t, fmt.Sprint("version ", number), l.read(int64(number)), l.versions[number].files)
	}
}

func (l *life) read(version int64) liveFiles {
	snapshot, err := l.SnapshotAt(l.t.Context(), version)
	Must(l.t, err)
	files := liveFiles{}
	Must(l.t, snapshot.Files(l.t.Context(), delta.WithPath, func(file *delta.Add) error {
		if _, seen := files[file.Path]; seen {
			return fmt.Errorf("%s is live twice", file.Path)
		}
		if files[file.Path] = ""; file.DeletionVector != nil {
			files[file.Path] = strings.TrimPrefix(file.DeletionVector.PathOrInlineDV, "file:"+l.Root+"/")
		}
		return nil
	}))
	return files
}

func liveARandomLife(t *testing.T, random *rand.Rand) {
	days := []int{1, 7, 12}[random.IntN(3)]
	logDays := days + []int{0, 3, 20}[random.IntN(3)]
	table := New(t, info("CREATE TABLE", 0, ""), Features("+deletionVectors", "+v2Checkpoint"), Metadata(
		fmt.Sprintf("%s=%d days", fileRetentionKey, days), fmt.Sprintf("delta.logRetentionDuration=%d days", logDays),
		"delta.checkpointPolicy="+[]string{"classic", "v2"}[random.IntN(2)]))
	l := &life{Table: table, t: t, random: random, versions: []modelVersion{{files: liveFiles{}}}, dated: map[string]bool{}}
	for range 40 {
		l.dateNewFiles()
		time.Sleep(time.Duration(1+random.IntN(60)) * time.Hour)
		switch choice := random.IntN(10); {
		case choice < 3:
			l.write()
		case choice < 4:
			l.restore()
		default:
			l.maintain(time.Duration(days)*day, time.Duration(logDays)*day)
		}
	}
	l.dateNewFiles()
	time.Sleep(100 * day)
	vacuum(t, table, VacuumOptions{})
	Equal(t, "files once all else has expired", remaining(table), strings.Join(l.live().names(), " "))
}

func TestRandomSequencesKeepEveryVersionWithinRetention(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { liveARandomLife(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}
