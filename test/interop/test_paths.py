"""Every engine can remove the files that laketune writes, whatever the partition is called."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from harness import laketune
from harness.judges import DELTALAKES, SPARKS

VALUES = [
    "Zürich",
    "東京 😀",
    "New York",
    "a+b",
    "100%",
    "%20",
    "a=b",
    "a/b",
    "a:b",
    "#?*",
    "{[^|]}",
    "~!$&'(),;@",
    "Inc.",
]
ROWS = 3 * len(VALUES)


@pytest.fixture(scope="module")
def compacted(tmp_path_factory):
    table = tmp_path_factory.mktemp("paths") / "table"
    for first in range(0, ROWS, len(VALUES)):
        rows = pa.table({"id": range(first, first + len(VALUES)), "größe": VALUES})
        write_deltalake(table, rows, mode="append", partition_by=["größe"])
    assert laketune.result("optimize", table)["files_added"] == len(VALUES)
    return table


def delete_and_read(table, predicate):
    import deltalake

    deltalake.DeltaTable(table).delete(predicate)
    return deltalake.DeltaTable(table).to_pyarrow_table(columns=["id"])["id"].to_pylist()


def live_ids(table):
    return sorted(DeltaTable(table).to_pyarrow_table(columns=["id"])["id"].to_pylist())


def checks(table):
    return {found["check"]: found["severity"] for found in laketune.result("check", table)["tables"][0]["findings"]}


@pytest.mark.parametrize("judge", [*DELTALAKES, *SPARKS], indirect=True)
def test_a_delete_after_a_rewrite_removes_only_its_rows(judge, compacted, tmp_path):
    table = shutil.copytree(compacted, tmp_path / "table")
    kept = list(range(len(VALUES), ROWS))
    if judge.is_spark:
        judge.sql(f"DELETE FROM delta.`{table}` WHERE id < {len(VALUES)}")
        assert sorted(row[0] for row in judge.sql(f"SELECT id FROM delta.`{table}`")) == kept
    else:
        assert sorted(judge.call(delete_and_read, str(table), f"id < {len(VALUES)}")) == kept
    laketune.result("vacuum", table, *laketune.NO_RETENTION)
    assert live_ids(table) == kept
    assert "path-mismatch" not in checks(table)


@pytest.fixture
def spelled_as_by_spark(tmp_path):
    """delta-rs writes the table, and two of its files have paths as Spark and the first laketune spell them."""
    table = tmp_path / "table"
    write_deltalake(table, pa.table({"id": [0], "city": ["Bern"]}), partition_by=["city"])
    adds = []
    for first, city in ((1, "Zürich"), (3, "New York")):
        file = table / f"city={city}" / "a.parquet"
        file.parent.mkdir()
        pq.write_table(pa.table({"id": [first, first + 1]}), file)
        add = {"path": f"city={city.replace(' ', '%20')}/a.parquet", "partitionValues": {"city": city}}
        adds.append({"add": add | {"size": file.stat().st_size, "modificationTime": 1, "dataChange": True}})
    (table / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, adds)))
    return table


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_fix_moves_rows_from_unsafe_paths(judge, spelled_as_by_spark):
    table = spelled_as_by_spark
    assert checks(table)["unsafe-paths"] == "warning"
    laketune.result("fix", table, "--yes")
    assert "unsafe-paths" not in checks(table)
    assert sorted(judge.call(delete_and_read, str(table), "id = 1 OR id = 3")) == [0, 2, 4]
    assert live_ids(table) == [0, 2, 4]


def test_a_mismatch_is_reported_and_maintenance_keeps_what_readers_see(spelled_as_by_spark):
    table = spelled_as_by_spark
    DeltaTable(table).delete("id = 1")
    doubled = [0, 1, 2, 2, 3, 4]
    assert live_ids(table) == doubled
    for command in (["fix", "--yes"], ["optimize"], ["checkpoint"], ["vacuum", *laketune.NO_RETENTION]):
        laketune.result(command[0], table, *command[1:])
        assert live_ids(table) == doubled
        assert checks(table)["path-mismatch"] == "critical"


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_the_remedy_for_a_mismatch_works(judge, spelled_as_by_spark):
    table = spelled_as_by_spark
    DeltaTable(table).delete("id = 1")
    found = {found["check"]: found for found in laketune.result("check", table)["tables"][0]["findings"]}
    judge.sql(f"RESTORE TABLE delta.`{table}` TO VERSION AS OF {found['path-mismatch']['evidence']['restore_version']}")
    laketune.result("fix", table, "--yes")
    DeltaTable(table).delete("id = 1")
    assert live_ids(table) == [0, 2, 3, 4]
    assert not checks(table).keys() & {"path-mismatch", "unsafe-paths", "missed-conflict"}
