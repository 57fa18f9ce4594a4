"""Every release of Spark and delta-rs must read laketune's statistics and properties rightly."""

import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import deltalog, laketune
from harness.judges import DELTALAKES, SPARKS
from harness.rows import new_field

LONG = "p" * 40
EARLY, LATE = (datetime(2024, 1, 1, 0, 0, 0, microsecond, UTC) for microsecond in (100, 123456))

# For each column: its type in Delta and in Arrow, two rows' values, and a filter in SQL that finds the second.
COLUMNS = {
    "flag": ("boolean", pa.bool_(), [False, True], "flag = true"),
    "at": ("timestamp", pa.timestamp("us", "UTC"), [EARLY, LATE], "at = '2024-01-01T00:00:00.123456Z'"),
    "wide": ("double", pa.float64(), [math.inf, 1.0], "wide = 1.0"),
    "deep": ("float", pa.float32(), [-math.inf, 1.0], "deep = 1.0"),
    "zero": ("double", pa.float64(), [1.0, 0.0], "zero = 0.0"),
    "text": ("string", pa.string(), [LONG + "a", LONG + "z"], f"text = '{LONG}z'"),
    "price": ("decimal(10,2)", pa.decimal128(10, 2), [Decimal("-1.50"), Decimal("-0.05")], "price = -0.05"),
    "day": ("date", pa.date32(), [date(1969, 12, 31), date(9999, 12, 31)], "day = '9999-12-31'"),
    "last": ("long", pa.int64(), [None, 2], "last = 2"),
}


def build(table, fields, files, properties=None, footer=None):
    """Commits files that have no statistics, so that every reader is right about them."""
    table.mkdir()
    actions = deltalog.definition(fields, [])
    actions[1]["metaData"]["configuration"] = properties or {}
    for number, rows in enumerate(files):
        path = table / f"{number}.parquet"
        pq.write_table(rows.replace_schema_metadata(footer), path)
        entry = {"path": path.name, "partitionValues": {}, "size": path.stat().st_size}
        actions.append({"add": entry | {"modificationTime": 1, "dataChange": True}})
    deltalog.commit(table, 0, actions)
    return table


def awkward_values(table):
    """The struct makes the last column one that only older delta-rs counts among the indexed ones."""
    pair = {"type": "struct", "fields": [new_field("a", "double"), new_field("b", "long")]}
    fields = [new_field("pair", pair), *(new_field(name, column[0]) for name, column in COLUMNS.items())]
    columns = {name: pa.array(values, kind) for name, (_, kind, values, _) in COLUMNS.items()}
    rows = pa.table({"pair": [{"a": math.nan, "b": 1}] * 2} | columns)
    build(table, fields, [rows[:1], rows[1:]], {"delta.dataSkippingNumIndexedCols": str(len(fields))})
    assert laketune.result("optimize", table)["files_added"] == 1
    return table


def with_nan(table):
    """Leaves one compacted file that has a NaN, and one that has bounds."""
    fields = [new_field("id", "long"), new_field("x", "double")]
    build(table, fields, [pa.table({"id": [1], "x": [1.0]}), pa.table({"id": [9], "x": [math.nan]})])
    laketune.result("optimize", table)
    pq.write_table(pa.table({"id": [5], "x": [5.0]}), table / "later.parquet")
    bounds = {"id": 5, "x": 5.0}
    stats = {"numRecords": 1, "minValues": bounds, "maxValues": bounds, "nullCount": {"id": 0, "x": 0}}
    entry = {"path": "later.parquet", "partitionValues": {}, "size": (table / "later.parquet").stat().st_size}
    deltalog.commit(
        table, 2, [{"add": entry | {"modificationTime": 1, "dataChange": True, "stats": json.dumps(stats)}}]
    )
    return table


def count_equal(table, column, value):
    import deltalake
    import pyarrow as pa
    import pyarrow.dataset as ds

    dataset = deltalake.DeltaTable(table).to_pyarrow_dataset()
    return dataset.to_table(filter=ds.field(column) == pa.scalar(value, dataset.schema.field(column).type)).num_rows


def count_deleted(table, condition):
    """Deletes from a copy."""
    import shutil
    import tempfile

    import deltalake

    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(table, f"{folder}/table")
        before = deltalake.DeltaTable(copy).to_pyarrow_table().num_rows
        deltalake.DeltaTable(copy).delete(condition)
        return before - deltalake.DeltaTable(copy).to_pyarrow_table().num_rows


def checkpoint(table):
    import deltalake

    deltalake.DeltaTable(table).create_checkpoint()


def range_of_ids(table):
    import deltalake
    import pyarrow as pa

    if hasattr(deltalake, "QueryBuilder"):
        query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table))
        return tuple(pa.table(query.execute("SELECT min(id), max(id) FROM t").read_all()).to_pylist()[0].values())
    ids = deltalake.DeltaTable(table).to_pyarrow_table()["id"].to_pylist()
    return min(ids), max(ids)


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_delta_rs_finds_and_deletes_awkward_values(judge, tmp_path):
    table = str(awkward_values(tmp_path / "table"))
    for name, (_, _, values, condition) in COLUMNS.items():
        assert judge.call(count_equal, table, name, values[1]) == 1, name
        assert judge.call(count_deleted, table, condition) == 1, name


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_delta_rs_is_right_about_a_file_with_nan(judge, tmp_path):
    table = str(with_nan(tmp_path / "table"))
    for _ in range(2):
        assert judge.call(count_equal, table, "x", 1.0) == 1
        assert judge.call(count_equal, table, "id", 9) == 1
        assert judge.call(count_deleted, table, "x = 1.0") == 1
        assert judge.call(range_of_ids, table) == (1, 9)
        judge.call(checkpoint, table)
    [checked] = laketune.result("check", table)["tables"]
    assert checked["rows"] == 3
    assert "missing-stats" not in [finding["check"] for finding in checked["findings"]]


def old_times(table):
    """The first day of year 1 and of 1500 in the Julian calendar, as Spark's legacy mode stores them."""
    days = [-719164, -171655]
    columns = {"day": pa.array(days, pa.date32())}
    columns["at"] = pa.array([day * 86_400_000_000 for day in days], pa.timestamp("us", "UTC"))
    rows = pa.table(columns)
    footer = {"version": "3.5.0", "legacyDateTime": "", "timeZone": "UTC"}
    footer = {f"org.apache.spark.{key}": value for key, value in footer.items()}
    build(table, [new_field("day", "date"), new_field("at", "timestamp")], [rows[:1], rows[1:]], footer=footer)
    assert laketune.result("optimize", table)["files_added"] == 1
    return table


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_delta_rs_reads_bounds_in_the_legacy_calendar(judge, tmp_path):
    table = str(old_times(tmp_path / "table"))
    assert judge.call(count_equal, table, "at", datetime(1500, 1, 10, tzinfo=UTC)) == 1


def files_read(spark, table, condition):
    return len(spark.read.format("delta").load(table).where(condition)._jdf.queryExecution().optimizedPlan()
               .collectLeaves().head().relation().location().inputFiles())  # fmt: skip


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_spark_answers_from_the_statistics(judge, tmp_path):
    table = awkward_values(tmp_path / "table")
    name = f"delta.`{table}`"
    [row] = judge.sql(f"SELECT min(zero), max(wide), min(deep) FROM {name}")
    assert repr(row) == "(0.0, inf, -inf)"
    every = " AND ".join(column[3] for column in COLUMNS.values())
    assert judge.sql(f"SELECT last FROM {name} WHERE {every} AND pair.a = double('NaN')") == [(2,)]
    assert judge.call(files_read, str(table), "at > '2024-01-01T00:00:00.1Z'") == 1
    assert judge.call(files_read, str(table), "at > '2024-01-01T00:00:00.2Z'") == 0


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_spark_reads_bounds_in_the_legacy_calendar(judge, tmp_path, pytestconfig):
    if not pytestconfig.option.full:
        pytest.skip("make interop-full runs it")
    table = old_times(tmp_path / "table")
    name = f"delta.`{table}`"
    assert judge.sql(f"SELECT string(day) FROM {name} WHERE day < '0001-01-02' AND at < '0001-01-02'") == [
        ("0001-01-01",)
    ]
    assert judge.sql(f"SELECT string(day) FROM {name} WHERE day >= '1500-01-01' AND at > '1499-12-31'") == [
        ("1500-01-01",)
    ]
    assert judge.call(files_read, str(table), "at < '0000-06-01'") == 0


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_spark_writes_under_the_properties_that_set_stores(judge, tmp_path):
    names = ["order-id", "größe", "select", "Id"]
    table = build(
        tmp_path / "table", [new_field(name, "long") for name in names], [pa.table({name: [1] for name in names})]
    )
    properties = {
        "dataSkippingStatsColumns": "order-id, größe, SELECT, id",
        "dataSkippingStringPrefixLength": "0",
        "autoOptimize.autoCompact": "False",
        "autoOptimize.optimizeWrite": "False",
        "parquet.vorder.enabled": "True",
        "parquet.compression.codec": "ZSTD",
        "parquet.format.version": "2.12.0",
        "targetFileSize": "1.5 GB",
        "checkpointInterval": "+2147483647",
        "logRetentionDuration": "2562047 hours",
        "deletedFileRetentionDuration": "0",
    }
    laketune.result("set", table, "comment=Orders", *(f"delta.{key}={value}" for key, value in properties.items()))
    name = f"delta.`{table}`"
    judge.sql(f"ALTER TABLE {name} ADD COLUMN extra INT")
    judge.sql(f"INSERT INTO {name} VALUES (2, 2, 2, 2, 2)")
    assert judge.sql(f"SELECT extra FROM {name} WHERE `order-id` = 2") == [(2,)]
    assert "Orders" in judge.sql(f"DESCRIBE DETAIL {name}")[0]
