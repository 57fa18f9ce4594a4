"""Hands statements to a judge in the form that it takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pyarrow as pa

from harness import deltars, spark
from harness.judges import Judge, PeerError
from harness.queries import Condition
from harness.rows import Rows
from harness.twin import in_deltalake, in_spark
from harness.twin.statements import UPDATED, Change, Dialect, Question, Select
from harness.twin.transport import Packed, unpack
from harness.twin.values import EPOCH, partition_text


def _plain_literal(condition: Condition) -> str:
    """Older deltalakes take no `arrow_cast` in the predicate of a change."""
    value = condition.value
    match condition.type:
        case "boolean" | "byte" | "short" | "integer" | "long":
            return str(value)
        case "float" | "double":
            return f"CAST('{value}' AS {condition.type})"
        case "date":
            return f"'{partition_text('date', value)}'"
        case "timestamp" | "timestamp_ntz":
            moment = EPOCH + timedelta(microseconds=value)
            return f"'{moment.replace(tzinfo=None).isoformat()}{'Z' if condition.type == 'timestamp' else ''}'"
    return deltars.literal(condition)


SPARK_SQL = Dialect("`", spark.literal)
DATAFUSION_SQL = Dialect('"', deltars.literal)
DELTALAKE_PREDICATE = Dialect('"', _plain_literal)
READABLE = Dialect("`", lambda condition: repr(condition.value)[:80])

SQL, PYARROW, LEGACY_CALENDAR = "SQL", "pyarrow", "legacy calendar"

Answer = Rows | str  # Or the text of an error.


@dataclass(frozen=True)
class Reader:
    """One of the ways in which a judge reads."""

    judge: Judge
    route: str

    def __str__(self) -> str:
        return f"{self.judge.name} ({self.route})"

    def ask(self, table: Path, questions: Sequence[Question]) -> list[Answer]:
        try:
            packed = self._send(table, questions)
        except PeerError as error:
            packed = [cause(str(error))] * len(questions)
        return [_decode(answer, question) for answer, question in zip(packed, questions, strict=True)]

    def _send(self, table: Path, questions: Sequence[Question]) -> list[Packed]:
        if self.judge.is_spark:
            statements = [question.sql(f"delta.`{table}`", SPARK_SQL) for question in questions]
            calendar = "LEGACY" if self.route == LEGACY_CALENDAR else "CORRECTED"
            return list(self.judge.call(in_spark.select, statements, calendar))
        if self.route == SQL:
            statements = [question.sql("twin", DATAFUSION_SQL) for question in questions]
            return list(self.judge.call(in_deltalake.select, str(table), statements))
        return list(self.judge.call(in_deltalake.scan, str(table), list(map(_scan, questions))))


def readers(judge: Judge) -> list[Reader]:
    """Returns the judge's ways to read. The first is the nearest to how its own changes read."""
    if judge.is_spark:
        return [Reader(judge, SQL), Reader(judge, LEGACY_CALENDAR)]
    if judge.name == "deltalake-0.18.2":
        return [Reader(judge, PYARROW)]
    return [Reader(judge, SQL), Reader(judge, PYARROW)]


def apply(judge: Judge, table: Path, change: Change, source: str) -> str | None:
    """Makes a change, whose rows are in the file `source`. Returns the text of the error if it fails."""
    try:
        if judge.is_spark:
            _apply_in_spark(judge, table, change, source)
        else:
            _apply_in_deltalake(judge, str(table), change, source)
    except PeerError as error:
        return cause(str(error))
    return None


def _apply_in_spark(judge: Judge, table: Path, change: Change, source: str) -> None:
    target, predicate = f"delta.`{table}`", change.predicate(SPARK_SQL)
    statements = {
        "DELETE": f"DELETE FROM {target} WHERE {predicate}",
        "UPDATE": f"UPDATE {target} SET mark = {UPDATED} WHERE {predicate}",
        "MERGE": f"MERGE INTO {target} t USING parquet.`{source}` s ON t.id = s.id"
        f" WHEN MATCHED THEN UPDATE SET mark = s.mark {'WHEN NOT MATCHED THEN INSERT *' if change.inserts else ''}",
    }
    if change.verb in statements:
        judge.call(in_spark.execute, statements[change.verb])
    else:
        judge.call(in_spark.overwrite, str(table), source, predicate or None)


def _apply_in_deltalake(judge: Judge, table: str, change: Change, source: str) -> None:
    predicate = change.predicate(DELTALAKE_PREDICATE)
    match change.verb:
        case "DELETE":
            judge.call(in_deltalake.delete, table, predicate)
        case "UPDATE":
            judge.call(in_deltalake.update, table, predicate, UPDATED)
        case "MERGE":
            judge.call(in_deltalake.merge, table, source, change.inserts)
        case _:
            judge.call(in_deltalake.overwrite, table, source, predicate or None)


def _scan(question: Question) -> tuple[list[str] | None, list[in_deltalake.Test]]:
    assert isinstance(question, Select), "a pyarrow dataset has no aggregates"
    tests = [(condition.path, condition.comparison, condition.value) for condition in question.where.conditions]
    return ["id"] if tests else None, tests


def _decode(packed: Packed, question: Question) -> Answer:
    if isinstance(packed, str):
        return cause(packed)
    try:
        return Rows.decode(unpack(packed), question.fields)
    except (pa.ArrowException, AttributeError, TypeError) as error:
        return f"a column is not of the type that the table declares: {error}"


def cause(error: str) -> str:
    """Returns the innermost cause of a JVM's error, or else the error without the frames of its traceback."""
    lines = [line for line in error.splitlines() if not line.startswith((" ", "\t")) and "Traceback" not in line]
    causes = [line for line in lines if line.startswith("Caused by: ")]
    return causes[-1] if causes else " ".join(lines)
