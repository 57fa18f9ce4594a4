-- Version 1. Times are milliseconds since 1970.

CREATE TABLE runs (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    cause            TEXT NOT NULL,
    status           TEXT NOT NULL,
    started_at       INTEGER NOT NULL,
    finished_at      INTEGER,
    tables_checked   INTEGER NOT NULL DEFAULT 0,
    tables_unchanged INTEGER NOT NULL DEFAULT 0,
    steps_done       INTEGER NOT NULL DEFAULT 0,
    failures         INTEGER NOT NULL DEFAULT 0,
    files_saved      INTEGER NOT NULL DEFAULT 0,
    bytes_deleted    INTEGER NOT NULL DEFAULT 0,
    errors           TEXT NOT NULL DEFAULT '[]'
);

CREATE TABLE tables (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL,
    location      TEXT NOT NULL,
    health        TEXT NOT NULL,
    urgency       INTEGER NOT NULL,
    version       INTEGER,
    files         INTEGER,
    bytes         INTEGER,
    row_count     INTEGER,
    deleted_rows  INTEGER,
    error         TEXT,
    failure       TEXT,
    failures      INTEGER NOT NULL,
    retry_at      INTEGER,
    checked_at    INTEGER NOT NULL,
    due_at        INTEGER NOT NULL,
    waiting       TEXT NOT NULL,
    log_version   INTEGER NOT NULL,
    log_digest    TEXT NOT NULL,
    futile_vorder TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE findings (
    table_id   TEXT NOT NULL REFERENCES tables ON DELETE CASCADE,
    position   INTEGER NOT NULL,
    check_name TEXT NOT NULL,
    severity   TEXT NOT NULL,
    message    TEXT NOT NULL,
    evidence   TEXT NOT NULL,
    remedy     TEXT NOT NULL,
    since      INTEGER NOT NULL,
    PRIMARY KEY (table_id, position)
);

CREATE TABLE samples (
    id       INTEGER PRIMARY KEY,
    table_id TEXT NOT NULL REFERENCES tables ON DELETE CASCADE,
    taken_at INTEGER NOT NULL,
    version  INTEGER NOT NULL,
    files    INTEGER NOT NULL,
    bytes    INTEGER NOT NULL
);
CREATE INDEX samples_by_table ON samples (table_id);

CREATE TABLE steps (
    id       INTEGER PRIMARY KEY,
    run_id   INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    table_id TEXT NOT NULL,
    step     TEXT NOT NULL
);
CREATE INDEX steps_by_run ON steps (run_id);
CREATE INDEX steps_by_table ON steps (table_id);

-- What has been handed to Fabric and is not yet in steps.
CREATE TABLE jobs (
    table_id TEXT PRIMARY KEY REFERENCES tables ON DELETE CASCADE,
    job      TEXT NOT NULL
) WITHOUT ROWID;

-- What the webhook has yet to accept.
CREATE TABLE notices (
    id   INTEGER PRIMARY KEY,
    body TEXT NOT NULL
);

-- One row. Its sums outlive the runs that they come from.
CREATE TABLE service (
    next_run_at   INTEGER,
    runs          INTEGER NOT NULL DEFAULT 0,
    steps_done    INTEGER NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    files_saved   INTEGER NOT NULL DEFAULT 0,
    bytes_deleted INTEGER NOT NULL DEFAULT 0
);
INSERT INTO service DEFAULT VALUES;
