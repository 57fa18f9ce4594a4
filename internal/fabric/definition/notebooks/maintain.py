# %% [markdown]
# Runs OPTIMIZE in Spark, with V-Order on a table that has it or asks for it.
# With `table_name`, as from the pipeline, it optimizes that table. Without, it optimizes each of `tables` that has
# `min_small_files` files to merge, or deleted rows to purge. `vacuum` then deletes what is past each table's retention,
# but not in those of `never_vacuum`, whose history the policy keeps, nor in those whose files a shallow clone in the
# lakehouse, a symlink manifest or Iceberg metadata names: Spark's VACUUM cannot spare them, as laketune's does.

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
from functools import cache
from typing import Any
from urllib.parse import unquote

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


def hadoop_path(*parts: str) -> Any:
    return spark._jvm.org.apache.hadoop.fs.Path("/".join(parts))


def file_system(path: Any) -> Any:
    return path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())


def exists(*parts: str) -> bool:
    path = hadoop_path(*parts)
    return bool(file_system(path).exists(path))


@cache
def borrowed_folders(location: str, depth: int) -> frozenset[str]:
    """Returns the folders in which the shallow clones at a location, or up to some levels below it, have files."""
    if exists(location, "_delta_log"):
        snapshot = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, location)
        snapshot = snapshot.unsafeVolatileSnapshot()
        folders: set[str] = set()
        for actions in (snapshot.allFiles(), snapshot.tombstones()):
            paths = DataFrame(actions.toDF(), spark).selectExpr(
                "explode(array(path, deletionVector.pathOrInlineDv)) AS p"
            )
            absolute = paths.where("p RLIKE '^([A-Za-z0-9]+:)?/'").selectExpr(
                "regexp_replace(p, '[^/]*$', '') AS folder"
            )
            folders.update(unquote(row.folder).lower() for row in absolute.distinct().collect())
        return frozenset(folders)
    if depth == 0:
        return frozenset()
    path = hadoop_path(location)
    children = [entry.getPath().toString() for entry in file_system(path).listStatus(path) if entry.isDirectory()]
    return frozenset().union(*(borrowed_folders(child, depth - 1) for child in children))


def others_need_files(location: str) -> bool:
    """A clone may spell the lakehouse by name or by id, so only the path from Tables on is compared."""
    if exists(location, "_symlink_format_manifest"):
        return True
    if exists(location, "metadata") and not exists(location, "metadata", "latest_conversion_log.txt"):
        return True
    item, tables_folder, below = location.rpartition("/Tables/")
    if tables_folder:
        borrowed = borrowed_folders(item + "/Tables", 2)
    else:
        parent, _, below = location.rpartition("/")
        borrowed = borrowed_folders(parent, 1)
    return any(f"{tables_folder or '/'}{unquote(below)}/".lower() in folder for folder in borrowed)


def run(statement: str) -> None:
    print(statement)
    spark.sql(statement).collect()


def maintain(schema: str, table: str, and_vacuum: bool) -> list[str]:
    """Gives the statements that it ran."""
    name, detail = describe(schema, table)
    files, statements = live_files(detail), []
    if table_name or needs_optimize(files):
        statements.append(f"OPTIMIZE {name}" + (" VORDER" if has_v_order(detail, files) else ""))
        run(statements[-1])
    if and_vacuum and others_need_files(detail.location):
        print(f"{name} is not vacuumed, since others may need its old files: use laketune vacuum")
    elif and_vacuum:
        statements.append(f"VACUUM {name}")
        run(statements[-1])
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
