# %% [markdown]
# Runs OPTIMIZE in Spark, with V-Order on a table that has it or asks for it.
# With `table_name`, as from the pipeline, it optimizes that table. Without, it optimizes each of `tables` that has
# `min_small_files` files to merge, or deleted rows to purge. `vacuum` then deletes what is past each table's retention,
# but not in those of `never_vacuum`, whose history the policy keeps.

# %% [parameters]
lakehouse_name = ""
schema_name = ""
table_name = ""
tables = "[]"
min_small_files = 10
vacuum = False
never_vacuum = "[]"

# %%
import json
from typing import Any

import notebookutils
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession

SMALL_BYTES = 64 << 20  # Half of the least size that Fabric aims for.
PURGED_SHARE = 0.05  # OPTIMIZE rewrites a file once more of its rows than this are deleted.
FOOTERS_READ = 10

spark: Any = SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
# Spark would replace ${...} in a statement, even between backticks.
spark.conf.set("spark.sql.variable.substitute", "false")


def quoted(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts if part)


def describe(schema: str, table: str) -> tuple[str, Row]:
    """A lakehouse without schemas has its tables in dbo for T-SQL, and in no schema for Spark."""
    name = quoted(lakehouse_name, schema or "dbo", table)
    try:
        return name, spark.sql(f"DESCRIBE DETAIL {name}").first()
    except AnalysisException:
        if schema not in ("", "dbo"):
            raise
        name = quoted(lakehouse_name, table)
        return name, spark.sql(f"DESCRIBE DETAIL {name}").first()


def live_files(detail: Row) -> DataFrame:
    """The log's entries as DESCRIBE DETAIL has just read them. No statement shows them."""
    log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, detail.location)
    return DataFrame(log.unsafeVolatileSnapshot().allFiles().toDF(), spark)


def footer_says_v_order(detail: Row, file: Row) -> bool:
    path_of, parquet = spark._jvm.org.apache.hadoop.fs.Path, spark._jvm.org.apache.parquet.hadoop
    path = path_of(path_of(detail.location), path_of(spark._jvm.java.net.URI(file.path)))
    source = parquet.util.HadoopInputFile.fromPath(path, spark._jsparkSession.sessionState().newHadoopConf())
    reader = parquet.ParquetFileReader.open(source)
    try:
        marks = reader.getFileMetaData().getKeyValueMetaData()
        return str(marks.get("com.microsoft.parquet.vorder.enabled")).lower() == "true"
    finally:
        reader.close()


def has_v_order(detail: Row, files: DataFrame) -> bool:
    """A plain OPTIMIZE would rewrite it away. Not every writer tags its files in the log."""
    largest = files.select("path", "size").orderBy("size", ascending=False).limit(FOOTERS_READ)
    return (
        detail.properties.get("delta.parquet.vorder.enabled", "").lower() == "true"
        or not files.where("lower(tags['VORDER']) = 'true'").isEmpty()
        or any(footer_says_v_order(detail, file) for file in largest.collect())
    )


def needs_optimize(files: DataFrame) -> bool:
    small = files.where(f"size < {SMALL_BYTES}").selectExpr("array_sort(map_entries(partitionValues)) AS part")
    mergeable = small.groupBy("part").count().where("count > 1").groupBy().sum("count").collect()[0][0] or 0
    deleted = f"deletionVector.cardinality > {PURGED_SHARE} * double(get_json_object(stats, '$.numRecords'))"
    return mergeable >= int(min_small_files) or not files.where(deleted).isEmpty()


def maintain(schema: str, table: str, and_vacuum: bool) -> list[str]:
    """Gives the statements that it ran."""
    name, detail = describe(schema, table)
    files, statements = live_files(detail), []
    if table_name or needs_optimize(files):
        statements.append(f"OPTIMIZE {name}" + (" VORDER" if has_v_order(detail, files) else ""))
    if and_vacuum:
        statements.append(f"VACUUM {name}")
    for statement in statements:
        print(statement)
        spark.sql(statement).collect()
    return statements


# %%
wanted = [[schema_name, table_name]] if table_name else json.loads(tables)
if not wanted:
    raise ValueError('Give table_name, or tables as in [["dbo", "orders"]]')
# A pipeline may pass a switch as text, and "false" is true to Python.
and_vacuum = {"true": True, "false": False}[str(vacuum).lower()]
spared = {quoted(schema or "dbo", table).lower() for schema, table in json.loads(never_vacuum)}
ran, failures = [], []
for schema, table in wanted:
    try:
        ran += maintain(schema, table, and_vacuum and quoted(schema or "dbo", table).lower() not in spared)
    except Exception as error:  # One bad table does not stop the others.
        failures.append(f"{quoted(schema, table)}: {error}")
if failures:
    raise RuntimeError("\n".join(failures))

# %%
notebookutils.notebook.exit(json.dumps({"tables_checked": len(wanted), "statements": ran}))
