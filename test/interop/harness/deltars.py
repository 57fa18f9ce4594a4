"""delta-rs as a reader, through its DataFusion engine, which skips by the log, the footers and the page index."""

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from harness.deltalog import Snapshot
from harness.peer import reading
from harness.queries import Condition, Query
from harness.rows import Rows, kind

ARROW_NAMES = {
    "boolean": "Boolean",
    "byte": "Int8",
    "short": "Int16",
    "integer": "Int32",
    "long": "Int64",
    "float": "Float32",
    "double": "Float64",
    "date": "Date32",
    "timestamp": 'Timestamp(Microsecond, Some("UTC"))',
    "timestamp_ntz": "Timestamp(Microsecond, None)",
}


class DeltaRs:
    name = "delta-rs"

    def read(self, snapshot: Snapshot, queries: list[Query]) -> list[Rows]:
        filters = ["", *(" WHERE " + query.sql('"', literal) for query in queries)]
        with reading():
            engine = QueryBuilder().register("judged", DeltaTable(snapshot.table))
            tables = [pa.table(engine.execute(f"SELECT * FROM judged{where}").read_all()) for where in filters]
        return [Rows.decode(table, snapshot.fields) for table in tables]


def literal(condition: Condition) -> str:
    value = condition.value
    match kind(condition.type):
        case "string":
            return "'" + str(value).replace("'", "''") + "'"
        case "binary":
            return f"X'{value.hex()}'"
        case "decimal":
            return f"CAST('{value:f}' AS {condition.type})"
        case "date" | "timestamp" | "timestamp_ntz":
            return f"arrow_cast({value}, '{ARROW_NAMES[condition.type]}')"
    return f"arrow_cast('{value}', '{ARROW_NAMES[condition.type]}')"
