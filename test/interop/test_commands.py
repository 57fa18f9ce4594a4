"""The other commands that write, as the peers see their results."""

import pytest
from deltalake import DeltaTable

from harness import deltalog, laketune, sources
from harness.arrow import PyArrow
from harness.ledger import PARTITIONS, Ledger
from harness.trial import Trial


def test_fix_repairs_only_what_ails(tmp_path):
    ailing, healthy = Ledger(tmp_path / "ailing", appends=60, rows=40), Ledger(tmp_path / "healthy", appends=1, rows=40)
    untouched = deltalog.contents(healthy.table)
    laketune.result("fix", tmp_path, "--yes")
    assert len(deltalog.snapshot(ailing.table).files) == PARTITIONS
    ailing.confirm()
    assert deltalog.contents(healthy.table) == untouched

    fixed = deltalog.contents(tmp_path)
    laketune.result("fix", tmp_path, "--yes")
    assert deltalog.contents(tmp_path) == fixed


def test_delta_rs_travels_back_past_a_rewrite_and_a_default_vacuum(tmp_path):
    ledger = Ledger(tmp_path / "table", appends=5, rows=40)
    deltalog.backdate(ledger.table)
    laketune.result("optimize", ledger.table)
    assert laketune.result("vacuum", ledger.table)["files_deleted"] == 0
    assert DeltaTable(ledger.table).history(1)[0]["operation"] == "OPTIMIZE"
    assert DeltaTable(ledger.table, version=4).to_pyarrow_table().num_rows == len(ledger.values)


# Purging the second table also merges its files, which leaves OPTIMIZE nothing to do.
@pytest.mark.parametrize(("name", "rewrite"), [("awkward_partitions", "OPTIMIZE"), ("everything", "REORG")])
def test_spark_follows_sql_and_set(name, rewrite, spark, spark_session, tmp_path):
    table = tmp_path / "table"
    sources.recipe(name).make(table, spark_session)
    trial = Trial(table, spark)
    laketune.result("set", table, "delta.logRetentionDuration=interval 45 days", "delta.checkpointInterval=2")
    for statement in (
        "REORG TABLE $t APPLY (PURGE)",
        "OPTIMIZE $t",
        "ALTER TABLE $t SET TBLPROPERTIES ('delta.autoOptimize.autoCompact' = 'true')",
        "ALTER TABLE $t UNSET TBLPROPERTIES ('delta.checkpointInterval')",
    ):
        laketune.result("sql", statement.replace("$t", f"delta.`{table}`"))
    assert laketune.result("vacuum", table, "--lite", *laketune.NO_RETENTION)["files_deleted"] > 0

    trial.judge(PyArrow())
    trial.judge(spark, 1)
    expected = trial.before.properties | {
        "delta.logRetentionDuration": "interval 45 days",
        "delta.autoOptimize.autoCompact": "true",
    }
    expected.pop("delta.checkpointInterval", None)
    assert spark.session.sql(f"DESCRIBE DETAIL delta.`{table}`").first().properties == expected
    assert {rewrite, "SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "VACUUM END"} <= set(
        spark.history(trial.now()).values()
    )
