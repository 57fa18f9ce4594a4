package run

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
)

const minutesPerDay = 24 * 60

var allowingAll = PlanOptions{Allowed: action.NeedingConsent()}

// patient is a table to be planned for and fixed.
type patient struct {
	*testing.T
	Runner
	table   target.Table
	choices policy.Choices
}

func newPatient(t *testing.T, specs ...tabletest.Spec) *patient {
	table, err := target.Options{}.One(t.TempDir())
	deltatest.Must(t, err)
	p := &patient{T: t, Runner: Runner{Budget: memory.New(memory.Minimum)}, table: table}
	p.write(specs...)
	return p
}

func (p *patient) write(specs ...tabletest.Spec) {
	for _, spec := range specs {
		deltatest.Must(p, spec.Write(p.Context(), p.table.Table))
	}
}

func (p *patient) snapshot() *delta.Snapshot {
	snapshot, err := p.table.Snapshot(p.Context())
	deltatest.Must(p, err)
	return snapshot
}

// remove drops at most count of the chosen files, as a statement would have some time ago.
func (p *patient) remove(operation string, ago time.Duration, count int, chosen func(*delta.Add) bool) {
	snapshot := p.snapshot()
	transaction := delta.Transaction{Operation: operation, DataChange: true, Time: time.Now().Add(-ago)}
	deltatest.Must(p, snapshot.Files(p.Context(), delta.AllFields, func(file *delta.Add) error {
		if len(transaction.Removes) < count && chosen(file) {
			transaction.Removes = append(transaction.Removes, file.Clone())
		}
		return nil
	}))
	_, err := snapshot.Commit(p.Context(), transaction)
	deltatest.Must(p, err)
}

// expire removes files so long ago that a vacuum may delete them.
func (p *patient) expire(count int) {
	const ago = 20 * 24 * time.Hour
	p.remove("DELETE", ago, count, func(*delta.Add) bool { return true })
	then := time.Now().Add(-ago)
	deltatest.Must(p, filepath.WalkDir(p.table.Location, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(name, then, then)
	}))
}

func (p *patient) dataFiles() int {
	names, err := filepath.Glob(filepath.Join(p.table.Location, "*.parquet"))
	deltatest.Must(p, err)
	return len(names)
}

func (p *patient) plan(options PlanOptions) PlanResult {
	planned := p.Plan(p.Context(), p.Check(p.Context(), []target.Table{p.table}, CheckOptions{Choices: ForAll(p.choices)}), false, options)
	if len(planned.Errors) > 0 {
		p.Fatal(planned.Errors[0].Error)
	}
	return planned
}

// approve takes a plan through its file.
func (p *patient) approve(options PlanOptions) PlanResult {
	var file bytes.Buffer
	deltatest.Must(p, p.plan(options).Saved.Write(&file))
	saved, err := plan.Read(&file)
	deltatest.Must(p, err)
	saved.Tables[0].Target = p.table
	return p.Approved(saved, PlanOptions{Allowed: options.Allowed})
}

// fix runs a plan whose steps must start with these actions, statuses and details.
func (p *patient) fix(planned PlanResult, want ...string) FixResult {
	p.Helper()
	result := p.Fix(p.Context(), planned, FixOptions{})
	got, matches := []string{}, len(result.Steps) == len(want)
	for i, step := range result.Steps {
		got = append(got, fmt.Sprintf("%s %s %s %v", step.Action, step.Status, step.Detail, step.Error))
		matches = matches && strings.HasPrefix(got[i], want[i])
	}
	if !matches {
		p.Fatalf("got %q, want %q", got, want)
	}
	return result
}

func TestFixDeletesAndSetsOnlyWhatIsAllowed(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 20, AgeMinutes: 25 * minutesPerDay, Properties: map[string]string{"owner": "sales"}})
	p.choices.Layer = policy.Silver
	p.expire(8)
	p.fix(p.plan(PlanOptions{}), "optimize done", "properties skipped needs --allow properties", "vacuum skipped needs --allow vacuum")
	deltatest.Equal(t, "data files", p.dataFiles(), 21)

	version := p.snapshot().Version
	result := p.fix(p.plan(allowingAll), "properties done", "vacuum done")
	deltatest.Equal(t, "data files, with those that were just compacted", p.dataFiles(), 13)
	deltatest.Equal(t, "version before", result.Tables[0].Version, version)
	deltatest.Equal(t, "properties before", result.Tables[0].Properties, map[string]string{"owner": "sales"})
	deltatest.Equal(t, "auto compaction", p.snapshot().Metadata.Enabled("delta.autoOptimize.autoCompact"), true)
	p.fix(p.plan(allowingAll))
}

func TestAppendsDelayPropertiesButNoCompaction(t *testing.T) {
	for idleMinutes, properties := range map[int]string{0: "properties skipped a writer is active", 120: "properties done"} {
		p := newPatient(t)
		for i := range 4 {
			p.write(tabletest.Spec{Files: 3, AgeMinutes: idleMinutes + 3 - i})
		}
		p.choices.Layer = policy.Silver
		result := p.fix(p.plan(allowingAll), "optimize done", properties)
		deltatest.Equal(t, "files", result.Steps[0].After.Files, 1)
	}
}

func TestOnlyWhatMutationsKeepTouchingIsDeferred(t *testing.T) {
	for _, c := range []struct {
		operation string
		idle      time.Duration
		deferred  int64
	}{{"MERGE", 0, 5}, {"UPDATE", 0, 5}, {"DELETE", 0, 5}, {"MERGE", 2 * time.Hour, 0}, {"WRITE", 0, 0}} {
		p := newPatient(t,
			tabletest.Spec{Files: 6, Partitions: 2, AgeMinutes: minutesPerDay}, tabletest.Spec{Files: 8, Partitions: 2, AgeMinutes: 300})
		for i := range 3 {
			p.remove(c.operation, c.idle+time.Duration(3-i)*time.Minute, 1, func(file *delta.Add) bool {
				return *file.PartitionValues["p"] == "1" && time.Since(time.UnixMilli(file.ModificationTime)) < 6*time.Hour
			})
		}
		step := p.fix(p.plan(PlanOptions{}), "optimize done").Steps[0]
		var deferred int64
		if step.Deferred != nil {
			deferred = step.Deferred.Files
		}
		deltatest.Equal(t, fmt.Sprint(c), [3]int64{deferred, step.Files, step.After.Files}, [3]int64{c.deferred, 25 - c.deferred, 2 + c.deferred})
		version := p.snapshot().Version
		p.Fix(t.Context(), p.plan(PlanOptions{}), FixOptions{})
		deltatest.Equal(t, "version after another fix", p.snapshot().Version, version)
	}
}

func TestAByteBudgetBindsTheRewrite(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 40})
	whole := p.plan(PlanOptions{}).Steps[0].Bytes
	result := p.fix(p.plan(PlanOptions{Budget: plan.Budget{Bytes: whole / 2}}), "optimize done")
	step := result.Steps[0]
	if step.Bytes > whole/2 || step.Files < 19 || step.After.Files != 41-step.Files || len(result.OverBudget) != 1 {
		t.Errorf("rewrote %d files with %d of %d bytes, and left %d", step.Files, step.Bytes, whole, step.After.Files)
	}
}

func TestNoStepStartsAfterTheTimeBudget(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12})
	planned := p.plan(PlanOptions{})
	planned.Saved.TimeLimit = time.Nanosecond
	p.fix(planned, "optimize skipped "+outOfTime)
	deltatest.Equal(t, "version", p.snapshot().Version, 1)
}

// deadline is a context that runs out when the one in it is cancelled.
type deadline struct{ context.Context }

func (d deadline) Value(any) any { return nil } // Or its children would be cancelled by the inner one.

func (d deadline) Err() error {
	if d.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestARewriteThatRunsOutOfTimeKeepsItsCommits(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 100, Rows: 1})
	p.choices.TargetSize = 3 * policy.KiB
	inTime, runOut := context.WithCancel(t.Context())
	defer runOut()
	planned := p.plan(PlanOptions{})
	table := planned.Saved.Tables[0]
	repair := tableRepair{Runner: p.Runner, planned: &planned, table: table, pending: table.Steps}
	repair.Progress = func(string, int64) (func(int64), func()) { return func(int64) {}, runOut } // Before the remainders.
	deltatest.Must(t, repair.run(t.Context(), deadline{inTime}))
	step := repair.steps[0]
	if step.Status != Done || step.Detail != outOfTime || step.Error != nil || step.After.Files >= 100 || *step.After.Rows != 100 {
		t.Errorf("got %+v, then %+v", step, step.After)
	}
}

func TestAnApprovedPlanTakesOnNoNewWork(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12, Partitions: 1, AgeMinutes: 60, Features: []string{"deletionVectors"}})
	approved := p.approve(allowingAll)
	p.write(tabletest.Spec{Files: 12, Partitions: 2}, tabletest.Spec{Files: 1, Partitions: 3, Rows: 1000, Deleted: 500})
	step := p.fix(approved, "optimize done").Steps[0]
	deltatest.Equal(t, "files", [3]int64{step.Files, step.Before.Files, step.After.Files}, [3]int64{12, 39, 28})
}

func TestAnApprovedStepThatNoLongerHoldsIsSkipped(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12})
	approved := p.approve(PlanOptions{})
	p.fix(approved, "optimize done")
	p.fix(approved, "optimize skipped "+notNeeded)
	deltatest.Equal(t, "version", p.snapshot().Version, 2)
}

func TestAnApprovedVacuumDeletesNoMore(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 6, AgeMinutes: 25 * minutesPerDay})
	p.expire(2)
	approved := p.approve(allowingAll)
	p.expire(1)
	p.fix(approved, "vacuum skipped it would now delete more")

	approved = p.approve(allowingAll)
	approved.Saved.Created = time.Now().AddDate(0, 0, -14) // The files have expired only since.
	p.fix(approved, "vacuum skipped "+notNeeded)

	approved = p.approve(allowingAll)
	_, err := maintain.SetProperties(t.Context(), p.table.Table,
		maintain.PropertyOptions{Set: map[string]string{"delta.deletedFileRetentionDuration": "interval 28 days"}})
	deltatest.Must(t, err)
	p.fix(approved, "vacuum skipped "+notNeeded)
	deltatest.Equal(t, "data files", p.dataFiles(), 6)
}

func TestAPlanIsRefusedOnAReplacedTable(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12})
	approved := p.approve(PlanOptions{})
	deltatest.Must(t, os.RemoveAll(p.table.Location))
	p.write(tabletest.Spec{Files: 12})
	p.fix(approved, "optimize refused")
	deltatest.Equal(t, "version", p.snapshot().Version, 1)
}

func TestASecondFixCommitsNothing(t *testing.T) {
	repaired := map[*action.Kind]int{}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		p, partitioned := newPatient(t), random.IntN(2)
		p.choices = policy.Choices{TargetSize: 4 * policy.KiB << random.IntN(4), Layer: []policy.Layer{"", policy.Silver}[random.IntN(2)]}
		for range 3 {
			rows := 10 << random.IntN(8)
			p.write(tabletest.Spec{
				Files: 1 + random.IntN(6), Rows: rows, Partitions: partitioned * (1 + random.IntN(3)), AgeMinutes: 25 * minutesPerDay,
				Deleted: rows * []int{0, 0, 3, 15, 60}[random.IntN(5)] / 100, Features: []string{"deletionVectors"},
			})
		}
		p.expire(random.IntN(3))
		for _, step := range p.Fix(t.Context(), p.plan(allowingAll), FixOptions{}).Steps {
			if step.Error != nil || step.Status == Done && *step.Before.Rows != *step.After.Rows {
				t.Fatalf("seed %d: %+v", seed, step)
			}
			repaired[step.Action]++
		}
		if again := p.plan(allowingAll).Steps; len(again) > 0 {
			t.Errorf("seed %d: still to do: %+v", seed, again)
		}
	}
	if len(repaired) < 4 {
		t.Errorf("the tables called for only %v", repaired)
	}
}

func TestAFixCountsOnlyTheFindingsThatItLeaves(t *testing.T) {
	p := newPatient(t)
	for age := 12; age > 0; age-- {
		p.write(tabletest.Spec{Files: 5, AgeMinutes: age})
	}
	planned := p.plan(PlanOptions{})
	deltatest.Equal(t, "tiny writes, while the files lie about", planned.FindingsWithoutSteps, 1)
	deltatest.Equal(t, "once they are merged", p.fix(planned, "optimize done", "properties skipped").FindingsWithoutSteps, 0)
}

func TestAFixSaysWhichColumnsItCouldNotUse(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 1})
	p.choices.FilterColumns = "nope"
	if notes := p.fix(p.plan(PlanOptions{})).Notes; len(notes) != 1 || !strings.Contains(notes[0], "no column nope") {
		t.Errorf("notes: %q", notes)
	}
}

func TestAFixChoosesItsFilesAgainAfterAConflict(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12, Features: []string{"deletionVectors"}})
	direct := p.table.Table
	p.table.Store = racingStore{p.table.Store, sync.OnceFunc(func() {
		if err := (tabletest.Spec{Deleted: 3}).Amend(t.Context(), direct, everyFile); err != nil {
			t.Error(err)
		}
	})}
	step := p.fix(p.plan(PlanOptions{}), "optimize done").Steps[0]
	if *step.Before.Rows != 120 || *step.After.Rows != 84 || step.After.Files != 1 {
		t.Errorf("got %+v, then %+v", step, step.After)
	}
}
