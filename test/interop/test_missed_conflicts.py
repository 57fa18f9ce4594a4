"""delta-rs commits some operations across a rewrite without noticing. laketune prevents that, or reports it."""

import time

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError

from harness import laketune

OPERATIONS = {
    "overwrite": lambda opened: write_deltalake(opened, pa.table({"id": [100]}), mode="overwrite"),
    "delete": lambda opened: opened.delete(),
    "compact": lambda opened: opened.optimize.compact(),
}


def append(table, ids):
    for number in ids:
        write_deltalake(table, pa.table({"id": [number]}), mode="append")


def ids(table):
    return sorted(DeltaTable(table).to_pyarrow_table()["id"].to_pylist())


def findings(table):
    return {found["check"]: found for found in laketune.result("check", table)["tables"][0]["findings"]}


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_known_habit_fails_cleanly_and_the_table_is_compacted(name, tmp_path):
    append(tmp_path, range(2))
    OPERATIONS[name](DeltaTable(tmp_path))
    append(tmp_path, range(2, 16))
    before, opened = ids(tmp_path), DeltaTable(tmp_path)
    laketune.result("fix", tmp_path, "--yes")
    assert len(DeltaTable(tmp_path).file_uris()) == 1
    with pytest.raises(CommitFailedError):
        OPERATIONS[name](opened)
    assert ids(tmp_path) == before


def test_an_append_in_flight_survives_where_there_is_no_such_habit(tmp_path):
    append(tmp_path, range(4))
    opened = DeltaTable(tmp_path)
    assert laketune.result("optimize", tmp_path)["files_removed"] == 4
    append(opened, [4])
    assert ids(tmp_path) == list(range(5))


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_first_race_is_reported_and_its_remedy_works(name, tmp_path):
    append(tmp_path, range(4))
    opened = DeltaTable(tmp_path)
    laketune.result("optimize", tmp_path)
    OPERATIONS[name](opened)
    found = findings(tmp_path)["missed-conflict"]
    assert found["severity"] == "critical"
    DeltaTable(tmp_path).restore(found["evidence"]["restore_version"])
    assert ids(tmp_path) == list(range(4))
    assert "missed-conflict" not in findings(tmp_path)


def test_a_stream_outlives_a_rewrite_beside_such_a_writer(spark, tmp_path):
    table = tmp_path / "table"
    append(table, range(2))
    DeltaTable(table).optimize.compact()
    source = spark.session.readStream.format("rate").option("rowsPerSecond", 20).load().selectExpr("value AS id")
    stream = (
        source.writeStream.format("delta").option("checkpointLocation", str(tmp_path / "offsets")).start(str(table))
    )

    def await_version(version):
        while DeltaTable(table).version() < version:
            assert stream.isActive, stream.exception()
            time.sleep(0.1)

    try:
        await_version(6)
        result = laketune.result("optimize", table)
        assert result["files_removed"] > 1
        assert '"metaData"' not in (table / "_delta_log" / f"{result['version']:020}.json").read_text()
        await_version(result["version"] + 2)
    finally:
        stream.stop()
