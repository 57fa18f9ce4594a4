"""Small tables written by Spark, one per table feature, each in need of compaction."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from threading import Lock

import pyarrow as pa
import pyarrow.parquet as pq
from delta.tables import DeltaTable, IdentityGenerator
from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
from pyspark.sql.types import LongType

from harness import wrapped
from harness.environment import cache_entry

BASIC = ["id", "cast(pmod(hash(id), 1000) as int) as n", "if(id % 11 = 0, null, concat('name-', id % 37)) as name"]
FLAT = BASIC + [
    "cast(id % 256 - 128 as tinyint) as tiny",
    "cast(id % 999 as smallint) as small",
    "id % 3 = 0 as flag",
    "cast(id / 7 as float) as single",
    "case id % 97 when 0 then double('NaN') when 1 then double('-Infinity') when 2 then -0.0d else id / 3 end as real",
    "cast((id - 500) / 100 as decimal(9,2)) as money",
    "cast(id * 1000003 as decimal(18,4)) as wide",
    "cast(1234567890123456789.01 + id * (id % 2 * 2 - 1) as decimal(38,2)) as huge",
    "concat(repeat('p', 31), '😀', sha2(string(id), 256)) as long_text",
    "if(id % 5 = 0, '', string(id)) as blank",
    "unhex(md5(string(id))) as bytes",
    "cast(null as string) as nothing",
]
TIMES = BASIC + [
    "case id % 50 when 0 then date'0001-01-01' when 1 then date'9999-12-31'"
    " else date_add(date'2024-01-01', int(id % 400)) end as day",
    "case id % 50 when 0 then timestamp'0001-01-01 00:00:00' when 1 then timestamp'9999-12-31 23:59:59.999999'"
    " else timestamp_micros(1700000000000000 + id * 1000001) end as at",
]
# Three weeks around days that only one calendar has, and around 1900, before which Spark's legacy zone offsets differ.
EDGE = "element_at(array('0100-02-20', '1000-02-20', '1500-02-20', '1582-09-30', '1899-12-20'), int(id % 5) + 1)"
CALENDAR_EDGES = BASIC + [
    f"date_add(date({EDGE}), int(id % 21)) as day",
    f"timestampadd(MICROSECOND, id % 499 * 3600000001, timestamp({EDGE})) as at",
    f"array(named_struct('day', date_add(date({EDGE}), int(id % 21)))) as days",
]
NESTED = BASIC + [
    "if(id % 7 = 0, null, named_struct('a', if(id % 3 = 0, null, id), 'b', named_struct('c', string(id)))) as s",
    "case id % 5 when 0 then null when 1 then slice(array(id), 1, 0) else array(id, null, id + 1) end as list",
    "if(id % 4 = 0, null, map(string(id % 9), array(named_struct('x', id)), 'none', null)) as lookup",
    "array(array(string(id)), null, array(null, 'z')) as matrix",
    "cast(id / 4 as decimal(9,2)) as money",
]


class Table:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self.spark, self.path, self.next_id = spark, path, 0

    def rows(self, columns: list[str], files: int, rows_per_file: int) -> DataFrame:
        start, self.next_id = self.next_id, self.next_id + rows_per_file * files
        return self.spark.range(start, self.next_id, 1, files).selectExpr(*columns)

    def create(self, columns: list[str], clause: str = "", **properties: str) -> None:
        self.define(columns, clause, **properties)
        self.append(columns)

    def define(self, columns: list[str], clause: str = "", **properties: str) -> None:
        self.rows(columns, 1, 500).limit(0).createOrReplaceTempView("source")
        pairs = ", ".join(f"'delta.{key.replace('_', '.')}' = '{value}'" for key, value in properties.items())
        self.sql(f"CREATE TABLE $t USING delta {clause} {pairs and f'TBLPROPERTIES ({pairs})'} AS FROM source")

    def append(self, columns: list[str], files: int = 6, *, rows_per_file: int = 500, merge: bool = False) -> None:
        self.writer(columns, files, rows_per_file).option("mergeSchema", merge).save(self.path)

    def writer(self, columns: list[str], files: int, rows_per_file: int = 500) -> DataFrameWriter:
        return self.rows(columns, files, rows_per_file).write.format("delta").mode("append")

    def sql(self, statement: str) -> None:
        self.spark.sql(statement.replace("$t", f"delta.`{self.path}`"))

    def change_rows(self) -> None:
        self.sql("DELETE FROM $t WHERE id % 13 = 0 OR id BETWEEN 510 AND 990")
        self.sql("UPDATE $t SET n = -1 WHERE id % 101 = 0")

    @contextmanager
    def setting(self, key: str, value: str) -> Iterator[None]:
        self.spark.conf.set(key, value)
        yield
        self.spark.conf.unset(key)

    def append_in_legacy_calendar(self, columns: list[str], zone: str = "UTC", timestamps: str = "INT96") -> None:
        with (
            self.setting("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY"),
            self.setting("spark.sql.parquet.int96RebaseModeInWrite", "LEGACY"),
            self.setting("spark.sql.parquet.outputTimestampType", timestamps),
        ):
            self.spark.conf.set("spark.sql.session.timeZone", zone)
            self.append(columns, 3)
            self.spark.conf.set("spark.sql.session.timeZone", "UTC")


RECIPES: dict[str, Callable[[Table], None]] = {}


def recipe(build: Callable[[Table], None]) -> Callable[[Table], None]:
    RECIPES[build.__name__] = build
    return build


@recipe
def flat_types(t: Table) -> None:
    t.create(FLAT)


@recipe
def mixed_timestamps(t: Table) -> None:
    t.create(TIMES)
    with t.setting("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"):
        t.append(TIMES)


@recipe
def legacy_calendar(t: Table) -> None:
    t.create(TIMES)
    t.append_in_legacy_calendar(TIMES)


@recipe
def legacy_calendar_edges(t: Table) -> None:
    t.create(CALENDAR_EDGES)
    t.append_in_legacy_calendar(CALENDAR_EDGES)
    t.append_in_legacy_calendar(CALENDAR_EDGES, timestamps="TIMESTAMP_MICROS")


@recipe
def legacy_calendar_zones(t: Table) -> None:
    t.define(CALENDAR_EDGES)
    t.append_in_legacy_calendar(CALENDAR_EDGES, "America/Los_Angeles")
    t.append_in_legacy_calendar(CALENDAR_EDGES, "Asia/Kolkata")


@recipe
def julian_leap_days(t: Table) -> None:
    """Only Spark 2 could write 29 February of 1000 or 1500, so pyarrow writes these files with Spark's footer keys."""
    leap_days = (-682945, -354221, -171596)  # In the years 100, 1000 and 1500.
    days = [day + offset for day in leap_days for offset in range(-12, 13)]
    times = pa.array([day * 86_400_000_000 + 43_200_000_001 for day in days], pa.timestamp("us", "UTC"))
    rows = pa.table({"id": range(len(days)), "day": pa.array(days, pa.date32()), "at": times})
    spark_2 = {"version": "2.4.5"}
    spark_3 = {"version": "3.5.1", "legacyDateTime": "", "legacyINT96": "", "timeZone": "UTC"}
    Path(t.path).mkdir(parents=True)
    for n, (keys, int96) in enumerate(product((spark_2, spark_3), (False, True, False, True))):
        footer = {f"org.apache.spark.{key}": value for key, value in keys.items()}
        with pq.ParquetWriter(
            f"{t.path}/{n}.parquet", rows.schema, store_schema=False, use_deprecated_int96_timestamps=int96
        ) as out:
            out.write_table(rows)
            out.add_key_value_metadata(footer)
    wrapped.adopt(Path(t.path), rows.schema)


@recipe
def nested(t: Table) -> None:
    t.create(NESTED)


@recipe
def legacy_lists(t: Table) -> None:
    t.create(NESTED)
    with t.setting("spark.sql.parquet.writeLegacyFormat", "true"):
        t.append(NESTED)


@recipe
def mixed_encodings(t: Table) -> None:
    t.create(FLAT)
    for codec in ("zstd", "gzip", "lz4_raw", "uncompressed"):
        with t.setting("spark.sql.parquet.compression.codec", codec):
            t.append(FLAT, 2)
    with t.setting("parquet.writer.version", "v2"):
        t.append(FLAT)


@recipe
def awkward_partitions(t: Table) -> None:
    region = "element_at(array('a:b c', '50%', 'x+y=z', 'Žluť/😀', null), int(id % 5) + 1) as region"
    t.create(BASIC + [region, "timestamp_micros(1700000000123456 + id % 2) as at"], "PARTITIONED BY (region, at)")


@recipe
def added_columns(t: Table) -> None:
    t.create(BASIC + ["named_struct('a', id) as s"])
    t.append(BASIC + ["named_struct('a', id, 'b', string(id)) as s", "id * 2 as later"], merge=True)


@recipe
def added_nested_fields(t: Table) -> None:
    def collections(struct: str) -> list[str]:
        item = f"if(id % 4 = 0, null, named_struct({struct}))"
        return BASIC + [
            f"if(id % 7 = 0, null, slice(array({item}, null, {item}), 1, int(id % 5))) as items",
            f"if(id % 6 = 0, null, map('k', {item}, string(id), null)) as lookup",
        ]

    t.create(collections("'a', if(id % 3 = 0, null, id)"))
    t.append(collections("'a', id, 'b', string(id), 'c', array(id, null)"), merge=True)


@recipe
def deletion_vectors(t: Table) -> None:
    t.create(NESTED, enableDeletionVectors="true")
    t.change_rows()


def mapped(t: Table, mode: str) -> None:
    columns = NESTED + ["id % 2 as part", "named_struct('left', id, 'right', -id) as pair"]
    t.create(columns, "PARTITIONED BY (part)", columnMapping_mode=mode)
    t.sql("ALTER TABLE $t RENAME COLUMN s.a TO `first field`")
    t.sql("ALTER TABLE $t DROP COLUMNS (name, pair.left)")
    t.sql("ALTER TABLE $t ADD COLUMN name STRING")


@recipe
def mapping_by_name(t: Table) -> None:
    mapped(t, "name")


@recipe
def mapping_by_id(t: Table) -> None:
    mapped(t, "id")


@recipe
def row_tracking(t: Table) -> None:
    t.create(BASIC, enableRowTracking="true", enableDeletionVectors="true")
    t.change_rows()


@recipe
def change_feed(t: Table) -> None:
    t.create(BASIC, enableChangeDataFeed="true")
    t.change_rows()


@recipe
def in_commit_timestamps(t: Table) -> None:
    t.create(BASIC, enableInCommitTimestamps="true")


@recipe
def type_widening(t: Table) -> None:
    columns = BASIC + ["float(id / 7) as ratio", "cast(id as decimal(9,2)) as money", "date'2024-02-29' as day"]
    t.create(columns, enableTypeWidening="true", feature_timestampNtz="supported")
    for column, wider in {"n": "bigint", "ratio": "double", "money": "decimal(24,4)", "day": "timestamp_ntz"}.items():
        t.sql(f"ALTER TABLE $t ALTER COLUMN {column} TYPE {wider}")
    t.sql("INSERT INTO $t VALUES (-1, 5000000000, 'wide', 0.1d, 123456789012345.6789, timestamp_ntz'2025-01-01 12:00')")


@recipe
def timestamp_ntz(t: Table) -> None:
    t.create(BASIC + ["timestampadd(MICROSECOND, id * 1000001, timestamp_ntz'2024-03-31 01:59:00') as local"])


@recipe
def variant(t: Table) -> None:
    t.create(BASIC + ["""if(id % 9 = 0, null, parse_json(concat('{"k', id % 3, '":[', id, ',"x"]}'))) as doc"""])


@recipe
def variant_shredded(t: Table) -> None:
    doc = """parse_json(concat('{"k', id div 1000, '":', id, ',"v":', if(id % 9 = 0, '"x"', '1'), '}')) as doc"""
    t.create(BASIC + [doc], enableVariantShredding="true")


@recipe
def v2_checkpoint(t: Table) -> None:
    t.create(BASIC, checkpointPolicy="v2", checkpointInterval="2")
    t.append(BASIC)
    t.append(BASIC)


@recipe
def computed_columns(t: Table) -> None:
    builder = DeltaTable.create(t.spark).location(t.path).property("delta.feature.allowColumnDefaults", "supported")
    builder.addColumn("id", "bigint", nullable=False).addColumn("n", "int").addColumn("name", "string")
    builder.addColumn("serial", LongType(), generatedAlwaysAs=IdentityGenerator())
    builder.addColumn("twice", "bigint", generatedAlwaysAs="id * 2").execute()
    t.append(BASIC)
    t.sql("ALTER TABLE $t ADD COLUMN status STRING")
    t.sql("ALTER TABLE $t ALTER COLUMN status SET DEFAULT 'new'")
    t.sql("ALTER TABLE $t ADD CONSTRAINT positive CHECK (id >= 0)")
    t.sql("INSERT INTO $t (id, n, name) VALUES (9999, 1, 'defaulted')")


@recipe
def idempotent_writer(t: Table) -> None:
    t.create(BASIC, checkpointInterval="3")
    for batch in range(4):
        t.writer(BASIC, 2).options(txnAppId="loader", txnVersion=batch).save(t.path)


@recipe
def zordered(t: Table) -> None:
    t.create(BASIC)
    with t.setting("spark.databricks.delta.optimize.maxFileSize", "8000"):
        t.sql("OPTIMIZE $t ZORDER BY (n, name)")
    t.append(BASIC)


@recipe
def clustered(t: Table) -> None:
    t.create(BASIC, "CLUSTER BY (n, name)")
    t.sql("OPTIMIZE $t")
    t.append(BASIC)


@recipe
def clustered_with_features(t: Table) -> None:
    on = dict.fromkeys(("enableDeletionVectors", "enableRowTracking"), "true")
    t.create(NESTED, "CLUSTER BY (s.b.c, money)", columnMapping_mode="name", **on)
    t.change_rows()


@recipe
def everything(t: Table) -> None:
    on = dict.fromkeys(("enableDeletionVectors", "enableRowTracking", "enableChangeDataFeed"), "true")
    more = {"enableInCommitTimestamps": "true", "checkpointPolicy": "v2", "checkpointInterval": "2"}
    t.create(NESTED + ["id % 2 as part"], "PARTITIONED BY (part)", columnMapping_mode="name", **on, **more)
    t.change_rows()


@recipe
def shallow_clone(t: Table) -> None:
    source = Table(t.spark, f"{t.path}_source")
    source.create(FLAT)
    t.next_id = source.next_id
    t.sql(f"CREATE TABLE $t SHALLOW CLONE delta.`{source.path}`")
    t.append(FLAT)


@recipe
def large(t: Table) -> None:
    """Has pages of 20,000 rows, and a column whose dictionaries overflow once they are merged."""
    columns = BASIC + [
        "sha2(string(id), 256) as unique_text",
        "md5(string(id div 3)) as repeated_text",
        "if(id = 70000, double('NaN'), id / 3) as real",
        "if(id between 30000 and 80000, null, timestamp_micros(1700000000000000 + id * 1000001)) as at",
        "slice(array(id, null, id + 1), 1, int(id % 4)) as list",
    ]
    t.define(columns)
    t.append(columns, 5, rows_per_file=30_000)
    t.append(columns)


_BUILDING = {name: Lock() for name in RECIPES}


def table(name: str, spark: Callable[[], SparkSession]) -> Path:
    """Builds a table on first use and keeps it in the cache, where a shallow clone's absolute paths stay valid."""
    folder = cache_entry("spark-tables", Path(__file__).read_bytes()) / name
    with _BUILDING[name]:
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            RECIPES[name](Table(spark().newSession(), str(folder / "table")))
            (folder / "complete").touch()
    return folder / "table"
