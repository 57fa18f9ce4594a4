// Package state keeps what the service knows in one SQLite file. Its types are also the JSON of the HTTP API.
//
// Its calls take no context: each is brief, and what has happened must be written down even during a shutdown.
package state

import (
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed schema.sql
var firstSchema string

// migrations leads from each version of the schema to the next. A released one must never change.
var migrations = []string{firstSchema}

// applicationID spells LKTN in the file's header.
const applicationID = 0x4c4b544e

// ErrNotFound is the answer about a table or a run that is not, or no longer, kept.
var ErrNotFound = errors.New("not found")

// Store is safe for concurrent use.
type Store struct {
	db     *sql.DB
	limits limits
}

// Open creates or upgrades the file, and holds it against other processes until Close or the end of this one.
func Open(name string) (*Store, error) {
	store, err := open(name)
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY {
		err = errors.New("another process is using it: stop that one, or give this one its own --state")
	}
	if err != nil {
		return nil, fmt.Errorf("open the state in %s: %w", name, err)
	}
	return store, nil
}

func open(name string) (*Store, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	// SQLite would let everyone read it, and would not say why it cannot be made.
	if file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/"),
		RawQuery: "_pragma=locking_mode(exclusive)&_pragma=foreign_keys(on)&_txlock=exclusive",
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // The lock is the connection's.
	store := &Store{db, usualLimits}
	if err = store.inTransaction(migrate); err == nil { // Only now, since it changes the file, which might not have been ours.
		_, err = db.Exec(`PRAGMA journal_mode = wal; PRAGMA journal_size_limit = 4194304`)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return store, nil
}

func migrate(tx *sql.Tx) error {
	var application, version, objects int
	err := tx.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &objects)
	switch {
	case err != nil:
		return err
	case version < 0 || application != applicationID && application|version|objects != 0:
		return errors.New("it is another program's database")
	case version > len(migrations):
		return fmt.Errorf("its schema has version %d, and this laketune knows only up to %d: upgrade laketune, or give another --state",
			version, len(migrations))
	}
	_, err = tx.Exec(strings.Join(migrations[version:], "\n") +
		fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, len(migrations)))
	if err == nil { // With the lock held, no run is still going.
		_, err = tx.Exec(`UPDATE runs SET status = ? WHERE status = ?`, Interrupted, Running)
	}
	return err
}

// Close lets go of the file.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) inTransaction(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// collect gives a value for each row of a query. Columns says where in the value each column goes.
func collect[T any](s *Store, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var value T
		if err := rows.Scan(columns(&value)...); err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}

func first[T any](all []T, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if len(all) == 0 {
		return value, ErrNotFound
	}
	return all[0], nil
}
