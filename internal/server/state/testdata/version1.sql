-- A state file of version 1, as SQL. Every later laketune must read it, so it never changes.
PRAGMA application_id = 1280005198;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
INSERT INTO "findings" VALUES('a3a64e4d7205186d',0,'tiny-writes','info','A job writes 3 files of 2.0 KiB every 1 second, over 26 commits','{"bytes_per_commit":6181,"commits":26,"files_per_commit":3,"interval_seconds":0.118,"last_write":"2026-12-26T10:30:07.262Z","streaming":false}','In the writer, gather the rows and write every 21 minutes, and turn on optimized write or call .repartition(1, "day")',1798281007469);
INSERT INTO "findings" VALUES('a3a64e4d7205186d',1,'table-properties','info','Not set, but advised for a table with tiny writes: delta.autoOptimize.autoCompact, delta.autoOptimize.optimizeWrite','{"unset":["delta.autoOptimize.autoCompact","delta.autoOptimize.optimizeWrite"]}','laketune set /lake/events delta.autoOptimize.autoCompact=true delta.autoOptimize.optimizeWrite=true',1798281005232);
CREATE TABLE jobs (
    table_id TEXT PRIMARY KEY REFERENCES tables ON DELETE CASCADE,
    job      TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "jobs" VALUES('a3a64e4d7205186d','{"location":"/lake/events","action":"optimize","vorder":true,"version":28,"ticket":{"workspace":"w","lakehouse":"l","job":"j","session_name":"n","session":"s","statement":3,"over":true}}');
CREATE TABLE notices (
    id   INTEGER PRIMARY KEY,
    body TEXT NOT NULL
);
INSERT INTO "notices" VALUES(1,'{"text":"laketune run 2: 1 failure"}');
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
INSERT INTO "runs" VALUES(1,'start','failed',1798281005199,1798281005267,4,0,0,1,0,0,'[{"table":"broken","location":"/lake/broken","error":"log file 00000000000000000000.json is damaged: bad JSON at byte 0: expected ''{''"}]');
INSERT INTO "runs" VALUES(2,'request','failed',1798281005316,1798281005549,3,1,2,1,48,0,'[{"table":"broken","location":"/lake/broken","error":"log file 00000000000000000000.json is damaged: bad JSON at byte 0: expected ''{''"}]');
CREATE TABLE samples (
    id       INTEGER PRIMARY KEY,
    table_id TEXT NOT NULL REFERENCES tables ON DELETE CASCADE,
    taken_at INTEGER NOT NULL,
    version  INTEGER NOT NULL,
    files    INTEGER NOT NULL,
    bytes    INTEGER NOT NULL
);
INSERT INTO "samples" VALUES(2,'a3a64e4d7205186d',1798281005232,11,36,74172);
INSERT INTO "samples" VALUES(4,'a3a64e4d7205186d',1798281005537,12,3,8682);
CREATE TABLE service (
    next_run_at   INTEGER,
    runs          INTEGER NOT NULL DEFAULT 0,
    steps_done    INTEGER NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    files_saved   INTEGER NOT NULL DEFAULT 0,
    bytes_deleted INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "service" VALUES(1835391600000,5,4,5,90,0);
CREATE TABLE steps (
    id       INTEGER PRIMARY KEY,
    run_id   INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    table_id TEXT NOT NULL,
    step     TEXT NOT NULL
);
INSERT INTO "steps" VALUES(1,2,'a3a64e4d7205186d','{"run_id":2,"time":"2026-12-26T10:30:05.537Z","table_id":"a3a64e4d7205186d","table":"events","location":"/lake/events","action":"optimize","engine":"local","reason":"36 small files in 3 partitions average 2.0 KiB against a target of 128 MiB","files":36,"bytes":74172,"status":"done","detail":"","error":null,"before":{"version":11,"files":36,"bytes":74172,"rows":10800,"deleted_rows":0},"after":{"version":12,"files":3,"bytes":8682,"rows":10800,"deleted_rows":0},"deleted":null}');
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
INSERT INTO "tables" VALUES('a2558ccb135adb13','broken','/lake/broken','error',0,NULL,NULL,NULL,NULL,NULL,'log file 00000000000000000000.json is damaged: bad JSON at byte 0: expected ''{''',NULL,5,1835391600000,1798281032703,1835391600000,'[]',0,'7bdcb284322f972f368c5458afb46ddc','');
INSERT INTO "tables" VALUES('a3a64e4d7205186d','events','/lake/events','info',3,28,3,9437,23400,0,NULL,NULL,0,NULL,1798281032703,1798281632695,'[{"action":"properties","reason":"needs --allow properties"}]',28,'2b278cbba7ff19c56506bca500ba5210','28 9400');
CREATE INDEX samples_by_table ON samples (table_id);
CREATE INDEX steps_by_run ON steps (run_id);
CREATE INDEX steps_by_table ON steps (table_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',2);
COMMIT;
