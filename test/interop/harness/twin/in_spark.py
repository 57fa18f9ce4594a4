"""What the twin test runs inside either Spark."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from harness.twin.transport import Packed, answer_each

# Without a calendar, Spark 3.5 refuses old dates. INT96 is not the default here, as older readers overflow on it.
USUAL = {
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
}


def append(spark: Any, table: str, source: str, codec: str, timestamps: str, calendar: str) -> None:
    settings = {key: calendar for key in USUAL if key.endswith("InWrite")}
    settings["spark.sql.parquet.outputTimestampType"] = timestamps
    settings["spark.sql.parquet.compression.codec"] = codec
    with _configured(spark, settings):
        spark.read.parquet(source).write.format("delta").mode("append").save(table)


def execute(spark: Any, statement: str) -> None:
    with _configured(spark, {}):
        spark.sql(statement)


def overwrite(spark: Any, table: str, source: str, predicate: str | None) -> None:
    with _configured(spark, {}):
        writer = spark.read.parquet(source).write.format("delta").mode("overwrite")
        if predicate:
            writer = writer.option("replaceWhere", predicate)
        writer.save(table)


def select(spark: Any, statements: list[str], calendar: str) -> list[Packed]:
    """`calendar` is the one assumed for files that do not say which Spark wrote them."""

    def answer(statement: str) -> pa.Table:
        batches = spark.sql(statement)._collect_as_arrow()
        return pa.Table.from_batches(batches) if batches else pa.table({})

    with _configured(spark, {key: calendar for key in USUAL if key.endswith("InRead")}):
        return answer_each(answer, statements)


def forget_tables(spark: Any) -> None:
    """Drops the cached logs, which would fill the memory of a long run."""
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


@contextmanager
def _configured(spark: Any, settings: dict[str, str]) -> Iterator[None]:
    settings = USUAL | settings
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key in settings:
            spark.conf.unset(key)
