"""Checkpoints, their hint, checksum files and commit times, as each release of Spark and delta-rs takes them."""

import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from harness import deltalog, laketune
from harness.judges import DELTALAKES, SPARKS

STRUCT = "delta.checkpoint.writeStatsAsStruct"
JSON = "delta.checkpoint.writeStatsAsJson"
CODEC = "delta.parquet.compression.codec"


def parsed_columns(table):
    _, [path] = deltalog.newest_checkpoint(table)
    return {field.name for field in pq.read_schema(path).field("add").type if field.name.endswith("_parsed")}


def configure(table, properties):
    """Commits properties that the writers at hand would not accept."""
    state = deltalog.snapshot(table)
    deltalog.commit(table, state.version + 1, [{"metaData": {**state.metadata, "configuration": properties}}])


def row(n):
    return {
        "id": n,
        "flag": n % 2 == 0,
        "at": datetime(2024, 1, 1, 0, 0, n, 123456, UTC),
        "day": date(1 + 1000 * n, 1, 1),
        "money": Decimal(n) + Decimal("1.25"),
        "part": n % 2,
    }


def count_matches(table, wanted):
    import deltalake
    import pyarrow as pa
    import pyarrow.dataset as ds

    data = deltalake.DeltaTable(table).to_pyarrow_dataset()
    return {
        name: data.count_rows(filter=ds.field(name) == pa.scalar(value, data.schema.field(name).type))
        for name, value in wanted.items()
    }


def append_each(table, rows):
    import deltalake
    import pyarrow as pa

    for row in rows:
        deltalake.write_deltalake(table, pa.Table.from_pylist([row]), partition_by=["part"], mode="append")


@pytest.fixture
def small_table(tmp_path):
    append_each(tmp_path, map(row, range(4)))
    return tmp_path


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
@pytest.mark.parametrize(
    "properties",
    [{STRUCT: "true"}, {JSON: "false"}, {CODEC: "zstd"}, {CODEC: "lz4"}, {CODEC: "gzip"}],
    ids=str,
)
def test_delta_rs_filters_alike_after_a_checkpoint(judge, properties, tmp_path):
    table = tmp_path / "t"
    judge.call(append_each, str(table), [row(n) for n in range(4)])
    configure(table, properties)
    want = {"id": 1, "flag": 2, "at": 1, "day": 1, "money": 1, "part": 2}
    for _ in range(2):
        laketune.result("checkpoint", table)
        for n in (0, 3):
            assert judge.call(count_matches, str(table), row(n)) == want
        configure(table, properties)


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_delta_rs_opens_a_table_once_its_hint_is_repaired(judge, small_table):
    (small_table / "_delta_log" / "_last_checkpoint").write_text('{"version":99,"size":3}')
    assert laketune.result("checkpoint", small_table)["hint_repaired"]
    assert judge.call(count_matches, str(small_table), {"id": 1}) == {"id": 1}


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_partition_times_with_no_zone_stay_text(judge, tmp_path):
    rows = [row(n) for n in range(2)]
    write_deltalake(tmp_path, pa.Table.from_pylist(rows), partition_by=["at"])
    configure(tmp_path, {STRUCT: "true"})
    laketune.result("checkpoint", tmp_path)
    assert parsed_columns(tmp_path) == {"stats_parsed"}
    assert judge.call(count_matches, str(tmp_path), {"at": rows[1]["at"], "id": 1}) == {"at": 1, "id": 1}


# The current release cannot read a null property in a commit either.
@pytest.mark.parametrize("judge", ["deltalake-1.2.1", "deltalake-0.18.2"], indirect=True)
def test_a_null_property_stays_readable_in_a_checkpoint(judge, small_table):
    configure(small_table, {"note": None})
    laketune.result("checkpoint", small_table)
    assert judge.call(count_matches, str(small_table), {"id": 1}) == {"id": 1}


@pytest.fixture
def full_run(pytestconfig):
    if pytestconfig.option.no_spark or not pytestconfig.option.full:
        pytest.skip("needs Spark, and is slow; make interop-full runs it")


def afresh(spark, statement):
    """Runs a statement with nothing of the log cached."""
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    return [tuple(row) for row in spark.sql(statement).collect()]


def write_checkpoint(spark, table):
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, table).checkpoint()


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_a_checkpoint_keeps_the_form_of_sparks(judge, judges, tmp_path):
    name = f"delta.`{tmp_path}`"
    judge.sql(f"CREATE TABLE {name} (id INT, flag BOOLEAN, part INT) USING delta PARTITIONED BY (part)")
    judge.sql(f"INSERT INTO {name} VALUES (1, true, 0), (2, true, 1)")
    judge.sql(f"INSERT INTO {name} VALUES (3, false, 1)")
    judge.call(write_checkpoint, str(tmp_path))
    sparks = parsed_columns(tmp_path)
    write_deltalake(
        tmp_path,
        pa.table({"id": pa.array([4], pa.int32()), "flag": [True], "part": pa.array([0], pa.int32())}),
        mode="append",
    )
    wanted = {"id": 2, "flag": True, "part": 1}
    before = [judges[reader].call(count_matches, str(tmp_path), wanted) for reader in DELTALAKES]

    laketune.result("checkpoint", tmp_path)
    assert parsed_columns(tmp_path) == sparks != set()
    assert [judges[reader].call(count_matches, str(tmp_path), wanted) for reader in DELTALAKES] == before
    assert judge.call(afresh, f"SELECT id FROM {name} WHERE part = 1 AND id < 3") == [(2,)]


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_history_has_sparks_times(judge, small_table):
    ours = [
        datetime.fromisoformat(commit["timestamp"]) for commit in laketune.result("history", small_table)["commits"]
    ]
    sparks = [row[1].replace(tzinfo=UTC) for row in judge.sql(f"DESCRIBE HISTORY delta.`{small_table}`")]
    assert ours == sparks


def checksum(table, version):
    return json.loads((table / "_delta_log" / f"{version:020d}.crc").read_text())


def computed_checksum(spark, table):
    """What Spark works out from the commits of a table that has no checksum files."""
    delta = spark._jvm.org.apache.spark.sql.delta
    snapshot = delta.DeltaLog.forTable(spark._jsparkSession, table).unsafeVolatileSnapshot()
    return getattr(getattr(delta.util, "JsonUtils$"), "MODULE$").mapper().writeValueAsString(snapshot.computeChecksum())


@pytest.mark.usefixtures("full_run")
def test_checksums_are_those_that_spark_computes(judges, tmp_path):
    spark, table = judges["spark-4.1"], tmp_path / "t"
    name = f"delta.`{table}`"
    features = ", ".join(f"'delta.enable{feature}' = 'true'" for feature in ("DeletionVectors", "RowTracking"))
    spark.sql(f"CREATE TABLE {name} (id LONG) USING delta TBLPROPERTIES ({features})")
    spark.sql(f"INSERT INTO {name} SELECT * FROM range(0, 30, 1, 3)")
    spark.sql(f"DELETE FROM {name} WHERE id = 5")
    laketune.result("optimize", table)
    version = laketune.result("set", table, "owner.team=a&b")["version"]

    bare = shutil.copytree(table, tmp_path / "bare", ignore=shutil.ignore_patterns("*.crc"))
    ours, sparks = checksum(table, version), json.loads(spark.call(computed_checksum, str(bare)))
    del ours["txnId"]
    assert ours["numFiles"] == 1
    assert ours == {key: sparks[key] for key in ours}

    # Spark compares the checksum with the table's state when it writes a checkpoint.
    for writer in SPARKS:
        copy = shutil.copytree(table, tmp_path / writer)
        judges[writer].call(write_checkpoint, str(copy))
        judges[writer].sql(f"INSERT INTO delta.`{copy}` VALUES (5)")
        judges[writer].call(write_checkpoint, str(copy))
        assert judges[writer].sql(f"SELECT count(*), sum(id) FROM delta.`{copy}`") == [(30, 435)]
    assert judges["deltalake-current"].call(count_files, str(table)) == 1


def count_files(table):
    import deltalake

    return len(deltalake.DeltaTable(table).file_uris())


@pytest.mark.parametrize("judge", ["spark-3.5"], indirect=True)
@pytest.mark.usefixtures("full_run")
def test_delta_3_2_goes_on_with_its_preview_features(judge, tmp_path):
    name = f"delta.`{tmp_path}`"
    features = "'delta.enableInCommitTimestamps-preview' = 'true', 'delta.enableTypeWidening' = 'true'"
    judge.sql(f"CREATE TABLE {name} (id SHORT) USING delta TBLPROPERTIES ({features})")
    judge.sql(f"INSERT INTO {name} SELECT * FROM range(0, 30, 1, 3)")
    judge.sql(f"ALTER TABLE {name} ALTER COLUMN id TYPE INT")
    laketune.result("optimize", tmp_path)
    laketune.result("vacuum", tmp_path, *laketune.NO_RETENTION)
    laketune.result("checkpoint", tmp_path)

    judge.call(afresh, f"INSERT INTO {name} VALUES (30)")
    ours = [datetime.fromisoformat(commit["timestamp"]) for commit in laketune.result("history", tmp_path)["commits"]]
    assert ours == [row[1].replace(tzinfo=UTC) for row in judge.sql(f"DESCRIBE HISTORY {name}")]
    assert judge.sql(f"SELECT count(*), sum(id) FROM {name}") == [(31, 465)]


def statistics(spark, table):
    delta = spark._jvm.org.apache.spark.sql.delta
    delta.DeltaLog.clearCache()
    files = delta.DeltaLog.forTable(spark._jsparkSession, table).unsafeVolatileSnapshot().allFiles()
    return [file.stats() for file in files.collect()]


@pytest.mark.usefixtures("full_run")
def test_variant_bounds_pass_between_sparks_checkpoints_and_ours(judges, tmp_path):
    spark, bound = judges["spark-4.1"], "0rAf8bWhT8cTu=O0006e0rr91"  # {"$['a']": 1}
    stats = {"numRecords": 1, "minValues": {"v": bound}, "maxValues": {"v": bound}, "nullCount": {"v": 0}}
    protocol, metadata = deltalog.definition([{"name": "v", "type": "variant", "nullable": True, "metadata": {}}], [])
    features = ["variantType", "variantShredding"]
    protocol["protocol"].update(
        minReaderVersion=3, minWriterVersion=7, readerFeatures=features, writerFeatures=features
    )
    metadata["metaData"]["configuration"] = {JSON: "false"}
    add = {"path": "a.parquet", "partitionValues": {}, "size": 1, "modificationTime": 1, "dataChange": True}
    deltalog.commit(tmp_path, 0, [protocol, metadata, {"add": {**add, "stats": json.dumps(stats)}}])

    for version, writer in enumerate(("laketune", "spark", "laketune"), start=1):
        deltalog.commit(tmp_path, version, [{"txn": {"appId": "test", "version": version}}])
        if writer == "spark":
            spark.call(statistics, str(tmp_path))  # so that it sees the commit
            spark.call(write_checkpoint, str(tmp_path))
        else:
            laketune.result("checkpoint", tmp_path)
        assert deltalog.newest_checkpoint(tmp_path)[0] == version
        assert [json.loads(found) for found in spark.call(statistics, str(tmp_path))] == [stats]
