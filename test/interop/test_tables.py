"""Every table goes once through all of maintenance, and the peers judge it on the way."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness import deltalog, laketune, maintenance, queries, sources
from harness.arrow import PyArrow, count_rows
from harness.deltars import DeltaRs
from harness.spark import Spark
from harness.trial import Trial

# Each query costs Spark a job. Without --full it gets those that test the most columns.
SPARK_QUERIES = {"spark": 2, "corpus": 1, "parquet": 1}
# Without --full, Spark follows only these step by step, with a stream, and appends to them. They cover each feature
# that changes a commit. It judges the other tables once, at the end.
FOLLOWED = {
    f"spark/{name}"
    for name in ("awkward_partitions", "deletion_vectors-purged", "computed_columns", "clustered", "everything")
}


def pytest_generate_tests(metafunc):
    if metafunc.function is test_maintenance_keeps_rows:
        metafunc.parametrize("source", list(sources.accepted(metafunc.config.option.full)), ids=lambda s: s.name)


def test_maintenance_keeps_rows(source, request, concurrently, spark_session, tmp_path_factory):
    root, option = tmp_path_factory.getbasetemp(), request.config.option

    def work(source):
        table = Path(tempfile.mkdtemp(prefix=source.name.rpartition("/")[2] + ".", dir=root)) / "table"
        source.make(table, spark_session)
        spark = None if option.no_spark else Spark(spark_session())
        trial = Trial(table, spark)
        if spark and not trial.could_read(spark):
            assert source.group != "spark", trial.excuses
            spark = None
        journey = rewrite_only if source.group == "parquet" else maintain
        journey(source, trial, spark, option.full)
        return trial.excuses

    request.node.user_properties.append(("excuses", concurrently(request.node, work)))


def rewrite_only(source, trial, spark, full):
    maintenance.optimize(trial.table)
    trial.judge_files()
    if spark:
        trial.judge(spark, None if full else SPARK_QUERIES[source.group])


def maintain(source, trial, spark, full):
    table, followed = trial.table, spark and (full or source.name in FOLLOWED)
    with ExitStack() as stack:
        delivered = stack.enter_context(spark.stream(table)) if followed else None

        rewrites = [maintenance.optimize, maintenance.purge]
        for rewrite in reversed(rewrites) if source.purge_first else rewrites:
            rewrite(table, *source.optimize_flags)
        trial.judge_files()
        if source.optimize_flags:
            assert_several_files_and_row_groups(trial.now())
        if followed:
            trial.judge_commits(spark)
            assert delivered() == 0, "a running stream received rewritten rows"
        elif spark:
            trial.judge_change_feed(spark)

        maintenance.checkpoint(table)
        maintenance.clean_log(table)
        maintenance.vacuum(table)
        trial.judge(DeltaRs())
        trial.judge(PyArrow(), 0)
        if not spark:
            return
        spark.forget(table)
        trial.judge(spark, None if full or source.optimize_flags else SPARK_QUERIES[source.group])
        if history := trial.unless_excused(spark, "history", spark.history):
            assert max(history) == trial.now().version

        if followed and trial.truth.values and trial.unless_excused(spark, "appending", spark.append_one_row):
            assert delivered() == 1, "a running stream did not receive exactly the appended row"
            assert count_rows(trial.now()) == len(trial.truth.values) + 1


def assert_several_files_and_row_groups(snapshot):
    groups = [pq.read_metadata(snapshot.locate(add["path"])).num_row_groups for add in snapshot.files.values()]
    assert len(groups) > 1
    assert max(groups) > 1


@pytest.mark.parametrize("name", ["deletion_vectors", "everything"])
def test_spark_deletes_from_rewritten_files(name, spark, spark_session, tmp_path):
    table = tmp_path / "table"
    sources.recipe(name).make(table, spark_session)
    trial = Trial(table, spark)
    maintenance.optimize(table)
    doomed = queries.choose(trial.truth.only(["n"]))[0]
    spark.delete(table, doomed)
    assert any(add.get("deletionVector") for add in trial.now().files.values())
    maintenance.purge(table)
    survivors = [row for row in trial.truth.values if row not in doomed.answer(trial.truth).values]
    assert len(survivors) < len(trial.truth.values)
    assert sorted(map(repr, spark.read(trial.now(), [])[0].values)) == sorted(map(repr, survivors))


@pytest.mark.parametrize(("source", "words"), [pytest.param(*case, id=case[0].name) for case in sources.refused()])
def test_refusal_names_the_feature(source, words, spark_session, tmp_path):
    table = tmp_path / "table"
    source.make(table, spark_session)
    deltalog.backdate(table)
    before = deltalog.contents(table)
    commands = [("optimize",), ("optimize", "--purge")]
    if words & {*sources.UNSUPPORTED, "UniForm"}:
        commands.append(("vacuum", *laketune.NO_RETENTION))
    for command in commands:
        done = laketune.run(*command, table)
        assert done.returncode == laketune.REFUSED, (command, done.stderr)
        assert any(word in done.stderr for word in words), (command, done.stderr)
    assert deltalog.contents(table) == before
