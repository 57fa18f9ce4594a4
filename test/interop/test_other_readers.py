"""Shallow clones and symlink manifests that Spark made go on working after laketune has maintained their table."""

import json
import os

import pytest

from harness import laketune
from harness.judges import SPARKS
from test_notebooks import export, on_spark  # noqa: F401

AT_ONCE = ("--retain", "0", "--unsafe-short-retention")


def manifests(table):
    folder = table / "_symlink_format_manifest"
    return {path.relative_to(folder): sorted(path.read_text().splitlines()) for path in folder.rglob("manifest")}


@pytest.fixture
def thorough(pytestconfig):
    if not pytestconfig.option.full:
        pytest.skip("needs --full")


@pytest.mark.parametrize(("judge", "automatic"), [("spark-4.1", "true"), ("spark-3.5", "false")], indirect=["judge"])
def test_manifests_are_what_spark_would_generate(judge, tmp_path, automatic):
    name = f"delta.`{tmp_path}`"
    judge.sql(
        f"CREATE TABLE {name} (id INT, p STRING) USING delta PARTITIONED BY (p) "
        f"TBLPROPERTIES (delta.compatibility.symlinkFormatManifest.enabled = {automatic})"
    )
    for _ in range(2):
        judge.sql(f"INSERT INTO {name} VALUES (1, 'plain'), (2, 'a b:c%20/d'), (3, NULL)")
    judge.sql(f"GENERATE symlink_format_manifest FOR TABLE {name}")
    laketune.result("optimize", tmp_path)
    assert laketune.result("vacuum", tmp_path, *AT_ONCE)["files_deleted"] == 6
    ours = manifests(tmp_path)
    judge.sql(f"GENERATE symlink_format_manifest FOR TABLE {name}")
    assert ours == manifests(tmp_path)
    assert [len(lines) for lines in ours.values()] == [1, 1, 1]


@pytest.mark.usefixtures("thorough")
@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_a_clone_with_deletion_vectors_outlives_a_vacuum_of_its_source(judge, tmp_path):
    source, clone = tmp_path / "Tables/dbo/source", tmp_path / "Tables/dev/clone"
    judge.sql(
        f"CREATE TABLE delta.`{source}` USING delta PARTITIONED BY (p) "
        "TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id, 'a b:c' AS p FROM range(0, 10, 1, 2)"
    )
    judge.sql(f"DELETE FROM delta.`{source}` WHERE id IN (0, 9)")
    judge.sql(f"CREATE TABLE delta.`{clone}` SHALLOW CLONE delta.`{source}`")
    judge.sql(f"INSERT INTO delta.`{source}` VALUES (10, 'a b:c')")
    laketune.result("optimize", source)
    result = laketune.result("vacuum", source, *AT_ONCE)
    assert (result["files_deleted"], result["kept"][0]["location"]) == (1, str(clone))
    assert judge.sql(f"SELECT sum(id) FROM delta.`{clone}`") == [(36,)]


@pytest.mark.usefixtures("thorough")
def test_the_spark_notebook_does_not_vacuum_the_source_of_a_clone(tmp_path, spark_session, on_spark):  # noqa: F811
    session, tables = spark_session(), tmp_path / "Tables"
    for name in ("source", "other"):
        session.range(3).write.format("delta").save(str(tables / name))
        (tables / name / "orphan.parquet").touch()
        os.utime(tables / name / "orphan.parquet", (0, 0))
    session.sql(f"CREATE TABLE delta.`{tables}/dev/clone` SHALLOW CLONE delta.`{tables}/source`")
    wanted = json.dumps([["", str(tables / name)] for name in ("source", "other")])
    on_spark(export(tmp_path / "items")["maintain"], lakehouse_name="delta", tables=wanted, vacuum=True)
    assert [path.parent.name for path in tables.glob("*/orphan.parquet")] == ["source"]
