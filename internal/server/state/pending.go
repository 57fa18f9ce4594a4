package state

import (
	"github.com/laketune/laketune/internal/engine/fabric"
)

// SaveJob notes a job in Fabric, in place of any earlier one on its table. The table must have been saved.
func (s *Store) SaveJob(job fabric.InFlight) error {
	_, err := s.db.Exec(`INSERT OR REPLACE INTO jobs (table_id, job) VALUES (?, ?)`, TableID(job.Location), asJSON{&job})
	return err
}

// Jobs gives those that are not settled.
func (s *Store) Jobs() ([]fabric.InFlight, error) {
	return collect(s, func(job *fabric.InFlight) []any { return []any{asJSON{job}} }, `SELECT job FROM jobs`)
}

// Notice is a message that the webhook has yet to accept.
type Notice struct {
	ID   int64
	Body []byte
}

// Notices gives them oldest first.
func (s *Store) Notices() ([]Notice, error) {
	return collect(s, func(n *Notice) []any { return []any{&n.ID, &n.Body} }, `SELECT id, body FROM notices ORDER BY id`)
}

// DropNotice forgets one.
func (s *Store) DropNotice(id int64) error {
	_, err := s.db.Exec(`DELETE FROM notices WHERE id = ?`, id)
	return err
}

// NextRun gives the time that was last set, which is zero in a new file.
func (s *Store) NextRun() (Time, error) {
	return first(collect(s, func(t *Time) []any { return []any{t} }, `SELECT next_run_at FROM service`))
}

// SetNextRun notes when the schedule next calls for a run.
func (s *Store) SetNextRun(at Time) error {
	_, err := s.db.Exec(`UPDATE service SET next_run_at = ?`, at)
	return err
}
