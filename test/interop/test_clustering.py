"""Sorting changes no row and no answer, and laketune and Spark accept each other's clustering."""

import json
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest

from harness import deltalog, laketune, maintenance, sources
from harness.spark import Spark
from harness.trial import Trial

SMALL_FILES = ("--target-size", "16KB")
ZORDERS = {
    "flat_types": ("real,long_text,huge,single", *SMALL_FILES),
    "legacy_calendar": ("day,at", *SMALL_FILES),
    "type_widening": ("n,money", *SMALL_FILES),
    "row_tracking": ("n,name", *SMALL_FILES),
    "everything": ("s.b.c,s.a", *SMALL_FILES),
    "large": ("unique_text,at", "--target-size", "4MB", "--row-group-rows", "15000", "--memory", "128MB"),
}


@pytest.fixture
def copy_of(spark_session, tmp_path_factory):
    root = tmp_path_factory.getbasetemp()

    def copy(name):
        table = Path(tempfile.mkdtemp(prefix=f"sorted_{name}.", dir=root)) / "table"
        sources.recipe(name).make(table, spark_session)
        return table

    return copy


@pytest.mark.parametrize("name", ZORDERS)
def test_zorder_keeps_rows_and_answers(name, request, concurrently, copy_of, spark_session):
    option = request.config.option

    def work(name):
        spark = None if option.no_spark else Spark(spark_session())
        trial = Trial(copy_of(name), spark)
        maintenance.sort(trial.table, "--zorder", *ZORDERS[name])
        assert len(trial.now().files) > len(trial.now().partitions()), "no partition has files to skip"
        trial.judge_files()
        if spark and option.full:
            trial.judge_commits(spark, None)
        elif spark:
            trial.judge(spark, 1)
        return trial.excuses

    request.node.user_properties.append(("excuses", concurrently(request.node, work)))


def test_files_sorted_by_one_column_do_not_overlap(copy_of):
    table = copy_of("row_tracking")
    maintenance.sort(table, "--zorder", "n", *SMALL_FILES)
    stats = [json.loads(add["stats"]) for add in deltalog.snapshot(table).files.values()]
    ranges = sorted((file["minValues"]["n"], file["maxValues"]["n"]) for file in stats)
    assert len(ranges) > 1
    assert all(high <= low for (_, high), (low, _) in pairwise(ranges))


def spark_commits(spark, table, statement):
    before = deltalog.snapshot(table).version
    spark.session.sql(statement.replace("$t", f"delta.`{table}`"))
    return deltalog.snapshot(table).version > before


def laketune_commits(table):
    before = deltalog.snapshot(table).version
    laketune.result("optimize", table)
    return deltalog.snapshot(table).version > before


@pytest.mark.parametrize("name", ["clustered", "clustered_with_features"])
def test_neither_redoes_the_others_clustering(name, copy_of, spark):
    trial = Trial(copy_of(name), spark)
    table = trial.table
    maintenance.sort(table, full=True)
    assert {add["clusteringProvider"] for add in trial.now().files.values()} == {"liquid"}
    assert not spark_commits(spark, table, "OPTIMIZE $t")
    assert not spark_commits(spark, table, "OPTIMIZE $t FULL")
    trial.judge_files()
    trial.judge(spark, 1)

    spark.append_one_row(trial.now())
    assert spark_commits(spark, table, "OPTIMIZE $t FULL")
    assert not laketune_commits(table)


def test_spark_follows_cluster_by(copy_of, spark):
    trial = Trial(copy_of("clustered_with_features"), spark)
    table = trial.table
    for clause, columns in {"NONE": [], "(N, s.a)": ["n", "s.a"]}.items():
        laketune.result("sql", f"ALTER TABLE delta.`{table}` CLUSTER BY {clause}")
        assert spark.session.sql(f"DESCRIBE DETAIL delta.`{table}`").first().clusteringColumns == columns
    assert spark.history(trial.now())[trial.now().version] == "CLUSTER BY"
    assert spark_commits(spark, table, "OPTIMIZE $t FULL")
    assert {add["tags"]["ZCUBE_ZORDER_BY"] for add in trial.now().files.values()} == {'["n","s.a"]'}
    assert not laketune_commits(table)
    trial.judge(spark, 0)
