"""What the twin test runs inside any release of deltalake."""

import math
import operator
from typing import Any

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.twin.transport import Packed, answer_each

# Before 1.0, deltalake has two writers, and pyarrow's is the default.
HAS_TWO_WRITERS = deltalake.__version__.startswith("0.")
RUST_WRITER: dict[str, Any] = {"engine": "rust"} if HAS_TWO_WRITERS else {}
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

Test = tuple[tuple[str, ...], str, Any]  # A column's path, a comparison and a value.


def append(table: str, source: str, codec: Any) -> None:
    options: dict[str, Any] = {}
    if codec != "snappy":
        options = RUST_WRITER | {"writer_properties": deltalake.WriterProperties(compression=codec.upper())}
    deltalake.write_deltalake(table, pq.read_table(source), mode="append", **options)


def delete(table: str, predicate: str) -> None:
    deltalake.DeltaTable(table).delete(predicate)


def update(table: str, predicate: str, mark: int) -> None:
    deltalake.DeltaTable(table).update({"mark": str(mark)}, predicate=predicate)


def merge(table: str, source: str, inserts: bool) -> None:
    merger = deltalake.DeltaTable(table).merge(pq.read_table(source), "t.id = s.id", source_alias="s", target_alias="t")
    merger = merger.when_matched_update({"mark": "s.mark"})
    if inserts:
        merger = merger.when_not_matched_insert_all()
    merger.execute()


def overwrite(table: str, source: str, predicate: str | None) -> None:
    deltalake.write_deltalake(table, pq.read_table(source), mode="overwrite", predicate=predicate, **RUST_WRITER)


def select(table: str, statements: list[str]) -> list[Packed]:
    """Runs SQL in which the table is called `twin`."""
    engine = deltalake.QueryBuilder().register("twin", deltalake.DeltaTable(table))
    return answer_each(lambda statement: pa.table(engine.execute(statement).read_all()), statements)


def scan(table: str, scans: list[tuple[list[str] | None, list[Test]]]) -> list[Packed]:
    """Reads some columns, or all, of the rows that pass some tests, through a pyarrow dataset."""
    dataset = deltalake.DeltaTable(table).to_pyarrow_dataset()

    def answer(request: tuple[list[str] | None, list[Test]]) -> pa.Table:
        columns, tests = request
        condition = None
        for test in tests:
            expression = _expression(dataset.schema, *test)
            condition = expression if condition is None else condition & expression
        return dataset.to_table(columns=columns, filter=condition)

    return answer_each(answer, scans)


def _expression(schema: pa.Schema, path: tuple[str, ...], comparison: str, value: Any) -> pc.Expression:
    column = pc.field(*path)
    if value is None:
        return column.is_null() if comparison == "=" else column.is_valid()
    if isinstance(value, float) and math.isnan(value):
        return column.is_nan()
    field = schema.field(path[0])
    for name in path[1:]:
        field = field.type.field(name)
    return COMPARISONS[comparison](column, pa.scalar(value, field.type))
