"""What check says of tables that the peers wrote and maintained."""

import re

import pytest
from deltalake import DeltaTable

from harness import deltalog, laketune, sources
from harness.deltars import DeltaRs
from harness.ledger import Ledger
from harness.recipes import BASIC, Table


def findings(table, *flags):
    (checked,) = laketune.result("check", table, *flags)["tables"]
    return checked["findings"]


def warnings(table, *flags):
    return {found["check"] for found in findings(table, *flags) if found["severity"] != "info"}


def test_spark_leaves_a_healthy_table(spark, tmp_path):
    table = Table(spark.session, str(tmp_path))
    table.writer(BASIC, 12, 200).option("delta.enableDeletionVectors", "true").save(table.path)
    table.sql("DELETE FROM $t WHERE id % 4 = 0")
    assert warnings(tmp_path, "--deep") == {"small-files", "deleted-rows"}
    metrics = laketune.result("metrics", tmp_path)
    expected = {"PotentialAnomalyType": 2, "PhysicalRowCount": 2400, "DeletedRowCount": 600, "DeletedBitmapCount": 12}
    assert {name: metrics[name] for name in expected} == expected

    table.sql("OPTIMIZE $t")
    assert warnings(tmp_path) == warnings(tmp_path, "--deep", "--consumer", "sql", "--layer", "gold") == set()
    assert warnings(tmp_path, "--consumer", "directlake") == {"vorder"}
    assert laketune.result("metrics", tmp_path)["PotentialAnomalyType"] == 0
    assert laketune.result("check", tmp_path)["tables"][0]["profile"]["maintenance"]["last_optimize"]


def test_fix_mends_sparks_thin_row_groups(spark, tmp_path):
    table = Table(spark.session.newSession(), str(tmp_path))
    with table.setting("parquet.block.size", "1024"):
        table.append(BASIC, 1, rows_per_file=3000)
    before = sorted(spark.session.read.format("delta").load(str(tmp_path)).toJSON().collect())
    assert warnings(tmp_path, "--deep") == {"small-row-groups"}
    laketune.result("fix", tmp_path, "--deep", "--yes")
    assert findings(tmp_path, "--deep") == []
    assert sorted(spark.session.read.format("delta").load(str(tmp_path)).toJSON().collect()) == before


@pytest.mark.parametrize("name", ["awkward_partitions", "everything"])
def test_no_false_alarm_before_or_after_a_rewrite_here(name, spark_session, tmp_path):
    table = tmp_path / "table"
    sources.recipe(name).make(table, spark_session)
    assert warnings(table, "--deep") <= {"small-files", "deleted-rows", "tiny-writes"}
    laketune.result("optimize", table)
    assert warnings(table, "--deep") == set()


def test_delta_rs_leaves_a_healthy_table(tmp_path):
    table = Ledger(tmp_path / "table", appends=12, rows=40).table
    assert warnings(table, "--deep") == {"small-files", "tiny-writes"}
    DeltaTable(table).optimize.compact()
    assert warnings(table, "--deep") == set()


def test_the_peers_accept_the_remedy_for_an_empty_commit(spark, tmp_path):
    ledger = Ledger(tmp_path / "table", appends=3, rows=40)
    commit = deltalog.commit_file(ledger.table, 3)
    commit.touch()
    (remedy,) = [found["remedy"] for found in findings(ledger.table) if found["check"] == "empty-commit"]
    commit.write_text(re.search(r"\{.*\}", remedy)[0])
    ledger.confirm(spark, DeltaRs())
    assert len(spark.history(deltalog.snapshot(ledger.table))) == len(DeltaTable(ledger.table).history()) == 4
    ledger.append()
    ledger.delete(spark)
    assert laketune.result("optimize", ledger.table)["files_removed"]
    ledger.confirm(spark, DeltaRs())
