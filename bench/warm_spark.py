"""One Spark session for the whole run, with its default code generation and JIT."""

import time
from functools import cache
from pathlib import Path

from pyspark.sql import SparkSession

from harness import session
from harness.environment import CACHE


@cache
def _session() -> SparkSession:
    return session.start(CACHE, {})


def sql(statement: str, table: Path, file_bytes: int = 1 << 30) -> float:
    """Runs a statement on `$t` and gives its seconds, not counting the opening of the table."""
    name = f"delta.`{table}`"
    _session().conf.set("spark.databricks.delta.optimize.maxFileSize", file_bytes)
    _session().sql(f"DESCRIBE DETAIL {name}").collect()
    started = time.perf_counter()
    _session().sql(statement.replace("$t", name)).collect()
    return time.perf_counter() - started


def create(table: Path, select: str) -> None:
    _session().sql(select).write.format("delta").save(str(table))
