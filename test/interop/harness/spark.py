"""Spark as a reader, a stream and a writer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from harness import deltalog
from harness.deltalog import TRACKING, Snapshot
from harness.environment import cache_entry
from harness.peer import reading
from harness.queries import Condition, Query
from harness.rows import Rows, kind


@dataclass(frozen=True)
class Spark:
    session: SparkSession
    name = "Spark"

    def read(self, snapshot: Snapshot, queries: list[Query]) -> list[Rows]:
        """Each query is a scan of its own, with its own file skipping, but all run as one job."""
        with reading():
            rows = self._rows(snapshot)
            scans = [rows, *(rows.where(query.sql("`", literal)) for query in queries)]
            numbered = [scan.selectExpr("*", f"{n} AS _scan") for n, scan in enumerate(scans)]
            table = _collect(reduce(lambda left, right: left.union(right), numbered))
        return [Rows.decode(table.filter(pc.field("_scan") == n), snapshot.row_fields()) for n in range(len(scans))]

    def remember(self, snapshot: Snapshot) -> None:
        """Keeps a table's rows in the cache, for `remembered`."""
        with reading():
            table = _collect(self._rows(snapshot))
        entry = _scan_entry(snapshot)
        staged = entry.with_name(str(uuid4()))
        with pa.ipc.new_file(str(staged), table.schema) as out:
            out.write(table)
        staged.rename(entry)

    def forget(self, table: Path) -> None:
        """Makes Spark replay the log afresh, as a new process would."""
        jvm = self.session._jvm
        assert jvm is not None
        path = jvm.org.apache.hadoop.fs.Path(str(table))
        jvm.org.apache.spark.sql.delta.DeltaLog.invalidateCache(self.session._jsparkSession, path)

    def statistics(self, table: Path) -> dict[str, str]:
        """The statistics of each live file, from a fresh replay of the log."""
        self.forget(table)
        jvm = self.session._jvm
        assert jvm is not None
        # Delta looks for the session in the calling thread, which may not be the one that started it.
        jvm.org.apache.spark.sql.classic.SparkSession.setActiveSession(self.session._jsparkSession)
        log = jvm.org.apache.spark.sql.delta.DeltaLog.forTable(self.session._jsparkSession, str(table))
        files = DataFrame(log.unsafeVolatileSnapshot().allFiles().toDF(), self.session)
        return {file.path: file.stats for file in files.select("path", "stats").collect()}

    def history(self, snapshot: Snapshot) -> dict[int, str]:
        """The operation of each version."""
        commits = self.session.sql(f"DESCRIBE HISTORY delta.`{snapshot.table}`").collect()
        return {commit.version: commit.operation for commit in commits}

    def changes_since(self, table: Path, version: int) -> int:
        feed = self.session.read.format("delta").options(readChangeFeed=True, startingVersion=version + 1)
        return len(feed.load(str(table)).select("_change_type").collect())

    @contextmanager
    def stream(self, table: Path) -> Iterator[Callable[[], int]]:
        """Follows a table from now on. Gives a function that waits for the stream to catch up and counts its rows."""
        name = f"stream_{uuid4().hex}"
        source = self.session.readStream.format("delta").option("startingVersion", "latest").load(str(table))
        sink = source.selectExpr("1").writeStream.format("memory").queryName(name)
        query = sink.trigger(processingTime="500 milliseconds").start()

        def delivered() -> int:
            query.processAllAvailable()
            return len(self.session.table(name).collect())

        try:
            query.processAllAvailable()
            yield delivered
        finally:
            query.stop()

    def append_one_row(self, snapshot: Snapshot) -> Snapshot:
        identities = [field["name"] for field in snapshot.fields if "delta.identity.start" in field["metadata"]]
        row = self._load(snapshot.table).drop(*identities).coalesce(1).limit(1)
        row.write.format("delta").mode("append").save(str(snapshot.table))
        return deltalog.snapshot(snapshot.table)

    def delete(self, table: Path, predicate: str | Query) -> None:
        where = predicate if isinstance(predicate, str) else predicate.sql("`", literal)
        self.session.sql(f"DELETE FROM delta.`{table}` WHERE {where}")

    def _load(self, table: Path) -> DataFrame:
        return self.session.read.format("delta").load(str(table))

    def _rows(self, snapshot: Snapshot) -> DataFrame:
        tracking = [f"_metadata.{name} AS _{name}" for name in TRACKING if snapshot.tracks_rows]
        return self._load(snapshot.table).selectExpr("*", *tracking)


def remembered(snapshot: Snapshot) -> Rows | None:
    """The rows that Spark once read from a table with these very files."""
    entry = _scan_entry(snapshot)
    if not entry.exists():
        return None
    return Rows.decode(pa.ipc.open_file(entry.read_bytes()).read_all(), snapshot.row_fields())


def _collect(rows: DataFrame) -> pa.Table:
    """`toArrow` without its final cast, which fails on a null variant."""
    return pa.Table.from_batches(cast(Any, rows)._collect_as_arrow(empty_list_if_zero_records=False))


def _scan_entry(snapshot: Snapshot) -> Path:
    return cache_entry("spark-scans", *deltalog.contents(snapshot.table).values())


def literal(condition: Condition) -> str:
    value = condition.value
    match kind(condition.type):
        case "string":
            return f"CAST(X'{value.encode().hex()}' AS string)"
        case "binary":
            return f"X'{value.hex()}'"
        case "date":
            return f"date_from_unix_date({value})"
        case "timestamp" | "timestamp_ntz":
            return f"CAST(timestamp_micros({value}) AS {condition.type})"
    return f"CAST('{value}' AS {condition.type})"
