package state

import (
	"database/sql"
	"slices"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/run"
)

// Cause is what started a run.
type Cause string

// The causes.
const (
	ByStart    Cause = "start"
	BySchedule Cause = "schedule"
	ByWindow   Cause = "window"
	ByRequest  Cause = "request"
)

// Status is the state of a run.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Done        Status = "done"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Run is one pass over the tables.
type Run struct {
	ID        int64  `json:"id"`
	Cause     Cause  `json:"cause"`
	Status    Status `json:"status"`
	StartedAt Time   `json:"started_at"`
	// FinishedAt stays null for a run whose process was killed.
	FinishedAt      Time  `json:"finished_at"`
	TablesChecked   int64 `json:"tables_checked"`
	TablesUnchanged int64 `json:"tables_unchanged"`
	Sums
	// Errors holds the first few failures that belong to no step.
	Errors []TableError `json:"errors"`
}

// Sums holds the counters of one run, or of all runs.
type Sums struct {
	StepsDone int64 `json:"steps_done"`
	Failures  int64 `json:"failures"`
	// FilesSaved is how many fewer files tables had after their rewrites than before.
	FilesSaved   int64 `json:"files_saved"`
	BytesDeleted int64 `json:"bytes_deleted"`
}

// TableError is a failure on one table.
type TableError struct {
	Table    string `json:"table"`
	Location string `json:"location"`
	Error    string `json:"error"`
}

// Step records an attempted step. It is stored as JSON, and its fields have the same meaning as in the output of fix.
type Step struct {
	RunID    int64         `json:"run_id"`
	Time     Time          `json:"time"`
	TableID  string        `json:"table_id"`
	Table    string        `json:"table"`
	Location string        `json:"location"`
	Action   string        `json:"action"`
	Engine   string        `json:"engine"`
	Reason   string        `json:"reason"`
	Files    int64         `json:"files"`
	Bytes    int64         `json:"bytes"`
	Status   run.Status    `json:"status"`
	Detail   string        `json:"detail"`
	Error    *string       `json:"error"`
	Before   *facts.Totals `json:"before"`
	After    *facts.Totals `json:"after"`
	Deleted  *layout.Tally `json:"deleted"`
}

const runColumns = `id, cause, status, started_at, finished_at, tables_checked, tables_unchanged,
	steps_done, failures, files_saved, bytes_deleted, errors`

func (s *Sums) columns() []any {
	return []any{&s.StepsDone, &s.Failures, &s.FilesSaved, &s.BytesDeleted}
}

func (r *Run) columns() []any {
	return slices.Concat([]any{&r.ID, &r.Cause, &r.Status, &r.StartedAt, &r.FinishedAt, &r.TablesChecked, &r.TablesUnchanged},
		r.Sums.columns(), []any{asJSON{&r.Errors}})
}

// Begin records a new run and returns it. It also prunes old records.
func (s *Store) Begin(cause Cause, at Time) (Run, error) {
	begun := Run{Cause: cause, Status: Running, StartedAt: at, Errors: []TableError{}}
	return begun, s.inTransaction(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE service SET runs = runs + 1`); err != nil {
			return err
		}
		if err := tx.QueryRow(`INSERT INTO runs (cause, status, started_at) VALUES (?, ?, ?) RETURNING id`, cause, Running, at).Scan(&begun.ID); err != nil {
			return err
		}
		return s.limits.prune(tx)
	})
}

// Progress is a run's current state, and its changes since it was last saved.
type Progress struct {
	Run    Run
	Tables []*Table
	Steps  []Step
	// Gone holds the ids of the tables to delete. Settled holds the ids of the tables whose Fabric job has finished.
	Gone, Settled []string
	// Notice is for the webhook, or is empty.
	Notice []byte
}

// Save stores progress in one transaction.
func (s *Store) Save(progress Progress) error {
	return s.inTransaction(func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.Exec(statement, args...)
			}
		}
		for i := 0; err == nil && i < len(progress.Tables); i++ {
			err = saveTable(tx, progress.Tables[i])
		}
		exec(`UPDATE service SET steps_done = service.steps_done + ? - r.steps_done, failures = service.failures + ? - r.failures,
			files_saved = service.files_saved + ? - r.files_saved, bytes_deleted = service.bytes_deleted + ? - r.bytes_deleted
			FROM runs AS r WHERE r.id = ?`, append(progress.Run.Sums.columns(), progress.Run.ID)...)
		exec(`UPDATE runs SET (`+runColumns+`) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?1`, progress.Run.columns()...)
		for _, step := range progress.Steps {
			exec(`INSERT INTO steps (run_id, table_id, step) VALUES (?, ?, ?)`, step.RunID, step.TableID, asJSON{&step})
		}
		for _, id := range progress.Gone {
			exec(`DELETE FROM tables WHERE id = ?`, id)
		}
		for _, id := range progress.Settled {
			exec(`DELETE FROM jobs WHERE table_id = ?`, id)
		}
		if len(progress.Notice) > 0 {
			exec(`INSERT INTO notices (body) VALUES (?)`, string(progress.Notice))
		}
		return err
	})
}

// limits holds how many records of each kind are kept. Runs that did nothing have their own limit, so that a frequent
// schedule does not push out the others.
type limits struct{ runs, idleRuns, steps, notices int }

var defaultLimits = limits{runs: 1000, idleRuns: 100, steps: 50_000, notices: 100}

func (l limits) prune(tx *sql.Tx) error {
	const idle = `steps_done + failures = 0 AND id NOT IN (SELECT run_id FROM steps)`
	for _, limit := range []struct {
		from, where string
		kept        int
	}{{"runs", idle, l.idleRuns}, {"runs", "true", l.runs}, {"steps", "true", l.steps}, {"notices", "true", l.notices}} {
		_, err := tx.Exec(`DELETE FROM `+limit.from+` WHERE id IN
			(SELECT id FROM `+limit.from+` WHERE `+limit.where+` ORDER BY id DESC LIMIT -1 OFFSET ?)`, limit.kept)
		if err != nil {
			return err
		}
	}
	return nil
}

// Runs returns a page of runs, newest first.
func (s *Store) Runs(limit, offset int) ([]Run, error) {
	return collect(s, (*Run).columns, `SELECT `+runColumns+` FROM runs ORDER BY id DESC LIMIT ? OFFSET ?`, limit, offset)
}

// Run returns the run with the given id, or ErrNotFound.
func (s *Store) Run(id int64) (Run, error) {
	return first(collect(s, (*Run).columns, `SELECT `+runColumns+` FROM runs WHERE id = ?`, id))
}

func (s *Step) columns() []any { return []any{asJSON{s}} }

// StepsOfRun returns a run's steps, in order.
func (s *Store) StepsOfRun(id int64) ([]Step, error) {
	return collect(s, (*Step).columns, `SELECT step FROM steps WHERE run_id = ? ORDER BY id`, id)
}

// StepsOfTable returns a table's latest steps, newest first.
func (s *Store) StepsOfTable(id string, limit int) ([]Step, error) {
	return collect(s, (*Step).columns, `SELECT step FROM steps WHERE table_id = ? ORDER BY id DESC LIMIT ?`, id, limit)
}

// Totals holds the counters summed over all runs, including pruned ones.
type Totals struct {
	Runs int64 `json:"runs"`
	Sums
}

// Totals returns the counters summed over all runs.
func (s *Store) Totals() (Totals, error) {
	return first(collect(s, func(t *Totals) []any { return append(t.columns(), &t.Runs) },
		`SELECT steps_done, failures, files_saved, bytes_deleted, runs FROM service`))
}
