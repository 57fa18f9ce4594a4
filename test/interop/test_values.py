"""Files that engines read differently from one another: each must read the same after a rewrite as it did before."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import deltalog, laketune
from harness.judges import DELTALAKES, SPARKS
from harness.rows import new_field

MICROS_PER_DAY = 86_400_000_000
YEAR_ONE, YEAR_1850, YEAR_2024 = -719164, -43829, 19723  # In days since 1970.


def struct(*fields):
    return {"type": "struct", "fields": list(fields)}


def with_default(name):
    return new_field(name, "long") | {"metadata": {"EXISTS_DEFAULT": "42"}}


def write(table, rows, *, spark_version=None, **options):
    """Adds two files of the same rows to a folder, so that there is something to merge."""
    table.mkdir(exist_ok=True)
    for _ in range(2):
        path = table / f"{len(list(table.iterdir()))}.parquet"
        with pq.ParquetWriter(path, rows.schema, store_schema=False, **options) as out:
            out.write_table(rows)
            if spark_version:
                out.add_key_value_metadata({"org.apache.spark.version": spark_version})


def adopt(table, fields, features=None):
    protocol, metadata = deltalog.definition(fields, [])
    if features:
        protocol["protocol"] = {"minReaderVersion": 3, "minWriterVersion": 7}
        protocol["protocol"] |= {"readerFeatures": features, "writerFeatures": features}
    common = {"partitionValues": {}, "modificationTime": 1, "dataChange": True}
    adds = [{"add": {"path": file.name, "size": file.stat().st_size, **common}} for file in table.glob("*.parquet")]
    deltalog.commit(table, 0, [protocol, metadata, *adds])


def rewrite(table, files, *flags):
    """Returns a copy of the table that is rewritten into so many files, and that a second run leaves as it is."""
    copy = shutil.copytree(table, table.with_name("rewritten"))
    for _ in range(2):
        laketune.result("optimize", copy, *flags)
        snapshot = deltalog.snapshot(copy)
        assert (snapshot.version, len(snapshot.files)) == (1, files)
    return copy


def read_by_spark(spark, table, query, settings):
    session = spark.newSession()
    for key, value in settings.items():
        session.conf.set(key, value)
    return sorted((tuple(row) for row in session.sql(query.format(f"delta.`{table}`")).collect()), key=repr)


def read_by_deltalake(table, columns=None, null_in=None):
    import pyarrow.dataset as ds
    from deltalake import DeltaTable

    where = ds.field(null_in).is_null() if null_in else None
    return sorted(DeltaTable(table).to_pyarrow_dataset().to_table(columns, where).to_pylist(), key=repr)


@pytest.mark.parametrize("flags", [(), ("--zorder", "c,id")], ids=["compacted", "sorted"])
def test_missing_fields_read_as_before(flags, judges, pytestconfig, tmp_path):
    if pytestconfig.option.no_spark:
        pytest.skip("needs Spark")
    table, full = tmp_path / "table", {"c": [7], "s": [{"b": 7}], "name": [7]}
    write(table, pa.table(full | {"id": [1]}))
    write(table, pa.table(full | {"id": [2]}).drop_columns("c"))
    write(table, pa.table(full | {"id": [3], "s": [{"dropped": 7}]}))
    write(table, pa.table(full | {"id": [4]}).rename_columns({"name": "NAME"}))
    fields = [new_field("id", "long"), with_default("c"), new_field("s", struct(new_field("b", "long")))]
    adopt(table, [*fields, new_field("name", "long")])
    rewritten = rewrite(table, 4, *flags)

    query = "SELECT id, c, s IS NULL, name FROM {0} UNION ALL SELECT -id, c, NULL, NULL FROM {0} WHERE c = 42"
    for name in SPARKS:
        # Spark 3.5 can evaluate a default in a task only after its driver has evaluated one.
        judges[name].sql("CREATE TABLE IF NOT EXISTS has_default (c INT DEFAULT abs(1)) USING parquet")
        before = judges[name].call(read_by_spark, str(table), query, {})
        assert {(2, 42, False, 7), (3, 7, name == "spark-3.5", 7), (4, 7, False, 7)} <= set(before)
        assert judges[name].call(read_by_spark, str(rewritten), query, {}) == before, name
    for name in DELTALAKES:
        before = judges[name].call(read_by_deltalake, str(table), ["id", "c", "name"])
        assert {"id": 2, "c": None, "name": 7} in before
        assert {"id": 4, "c": 7, "name": None} in before
        assert judges[name].call(read_by_deltalake, str(rewritten), ["id", "c", "name"]) == before, name
        assert judges[name].call(read_by_deltalake, str(rewritten), ["id"], null_in="c") == [{"id": 2}] * 2, name
    current = judges["deltalake-current"]
    assert current.call(read_by_deltalake, str(rewritten)) == current.call(read_by_deltalake, str(table))


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_not_null_fields_stay_readable_beside_optional_ones(judge, tmp_path):
    def schema(nullable):
        number = pa.field("element", pa.int64(), nullable)
        inner = pa.field("inner", pa.struct([number.with_name("a")]), nullable)
        lookup = pa.map_(pa.string(), number.with_name("value"))
        return pa.schema({"s": pa.struct([inner]), "list": pa.list_(number), "lookup": lookup})

    table = tmp_path / "table"
    rows = [{"s": {"inner": {"a": 1}}, "list": [2], "lookup": [("k", 3)]}, {"s": None, "list": None, "lookup": None}]
    write(table, pa.Table.from_pylist(rows, schema(nullable=True)))
    write(table, pa.Table.from_pylist(rows[:1], schema(nullable=False)))
    inner = new_field("inner", struct(new_field("a", "long", nullable=False)), nullable=False)
    numbers = {"type": "array", "elementType": "long", "containsNull": False}
    lookup = {"type": "map", "keyType": "string", "valueType": "long", "valueContainsNull": False}
    adopt(table, [new_field("s", struct(inner)), new_field("list", numbers), new_field("lookup", lookup)])
    assert judge.call(read_by_deltalake, str(rewrite(table, 1))) == sorted(rows * 2 + rows[:1] * 2, key=repr)


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_old_moments_follow_the_session_as_before(judge, tmp_path):
    def moments(number, day):
        at = pa.array([day * MICROS_PER_DAY], pa.timestamp("us", "UTC"))
        return pa.table({"id": [number], "day": pa.array([day], pa.date32()), "at": at})

    table = tmp_path / "table"
    write(table, moments(1, YEAR_ONE))
    write(table, moments(2, YEAR_1850))
    write(table, moments(3, YEAR_ONE), use_deprecated_int96_timestamps=True)
    write(table, moments(4, YEAR_ONE), spark_version="3.5.5")
    write(table, moments(5, YEAR_2024))
    write(table, moments(6, YEAR_2024), use_deprecated_int96_timestamps=True)
    adopt(table, [new_field("id", "long"), new_field("day", "date"), new_field("at", "timestamp")])
    rewritten = rewrite(table, 3)

    query = "SELECT id, unix_date(day), unix_micros(at) FROM {}"
    modes = {"spark.sql.parquet.datetimeRebaseModeInRead": "LEGACY"}
    modes["spark.sql.parquet.int96RebaseModeInRead"] = "CORRECTED"
    before = judge.call(read_by_spark, str(table), query, modes)
    assert (1, YEAR_ONE + 2, (YEAR_ONE + 2) * MICROS_PER_DAY) in before
    assert (3, YEAR_ONE + 2, YEAR_ONE * MICROS_PER_DAY) in before
    assert judge.call(read_by_spark, str(rewritten), query, modes) == before
    # By default, Spark 3 fails on the files that hold old values and name no version. It must still read the others.
    assert judge.call(read_by_spark, str(rewritten), query + " WHERE id > 3", {}) == before[6:]


def append_lists(table, number):
    import pyarrow as pa
    from deltalake import write_deltalake

    write_deltalake(table, pa.table({"id": [number], "mark": [0], "list": [[number]]}), mode="append")


def merge_marks(table):
    import pyarrow as pa
    from deltalake import DeltaTable

    source = pa.table({"id": [1, 9], "mark": [1, 1], "list": [[0], [9]]})
    merger = DeltaTable(table).merge(source, "t.id = s.id", source_alias="s", target_alias="t")
    merger.when_matched_update({"mark": "s.mark"}).when_not_matched_insert_all().execute()


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_merge_works_on_rewritten_lists(judge, tmp_path):
    for number in (1, 2):
        judge.call(append_lists, str(tmp_path), number)
    assert laketune.result("optimize", tmp_path)["files_removed"] == 2
    judge.call(merge_marks, str(tmp_path))
    rows = [tuple(row.values()) for row in judge.call(read_by_deltalake, str(tmp_path))]
    assert rows == [(1, 1, [1]), (2, 0, [2]), (9, 1, [9])]


def write_shredded(spark, folder, document):
    session = spark.newSession()
    session.conf.set("spark.sql.variant.writeShredding.enabled", "true")
    session.conf.set("spark.sql.variant.inferShreddingSchema", "true")
    session.range(0, 2, 1, 2).selectExpr(f"parse_json('{document}') AS v").write.mode("append").parquet(folder)


def read_plain_parquet(spark, paths):
    rows = spark.read.parquet(*paths)
    return rows.dtypes, rows.selectExpr("to_json(v)").distinct().count()


@pytest.mark.parametrize("judge", ["spark-4.1"], indirect=True)
def test_variants_keep_their_keys_and_annotation(judge, tmp_path):
    table = tmp_path / "table"
    # Spark searches only objects of 32 fields or more by their order.
    keys = {f"k{n}": n for n in range(40)}
    for more in ({"😀": 1, "\uff29\uff24": 2}, {"😀": 3}, {"other": 4}):
        judge.call(write_shredded, str(table), json.dumps(keys | more, ensure_ascii=False))
    assert all("typed_value" in str(pq.read_metadata(file).schema) for file in table.glob("*.parquet"))
    adopt(table, [new_field("v", "variant")], ["variantType", "variantShredding"])
    rewritten = rewrite(table, 2)

    lookups = ", ".join(f"""variant_get(v, '$["{key}"]', 'int')""" for key in ("😀", "\uff29\uff24"))
    query = f"SELECT {lookups}, to_json(v) FROM {{}}"
    compiled = {"spark.sql.codegen.factoryMode": "FALLBACK"}  # Spark cannot interpret a cast of a shredded field.
    before = judge.call(read_by_spark, str(table), query, compiled)
    assert {row[:2] for row in before} == {(1, 2), (3, None), (None, None)}
    assert judge.call(read_by_spark, str(rewritten), query, compiled) == before
    paths = [str(rewritten / add["path"]) for add in deltalog.snapshot(rewritten).files.values()]
    assert judge.call(read_plain_parquet, paths) == ([("v", "variant")], 3)
