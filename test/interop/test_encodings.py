"""The encodings, bloom filters and footer keys that a rewrite takes over from its inputs, as the peers read them."""

import decimal
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import deltalog, laketune
from harness.judges import DELTALAKES, SPARKS
from harness.rows import new_field

FILES, ROWS = 4, 6000
ENCODINGS = {
    "id": ("long", "DELTA_BINARY_PACKED"),
    "wrapping": ("integer", "DELTA_BINARY_PACKED"),
    "name": ("string", "DELTA_BYTE_ARRAY"),
    "code": ("binary", "DELTA_LENGTH_BYTE_ARRAY"),
    "amount": ("decimal(38,2)", "DELTA_BYTE_ARRAY"),
    "early": ("boolean", "RLE"),
}


def make_table(folder, types, parts, **options):
    """Returns the bytes of the table's files."""
    adds = []
    for number, part in enumerate(parts):
        path = folder / f"{number}.parquet"
        pq.write_table(part, path, **options)
        file = {"path": path.name, "partitionValues": {}, "size": path.stat().st_size, "modificationTime": number}
        adds.append({"add": file | {"dataChange": True, "stats": json.dumps({"numRecords": len(part)})}})
    deltalog.commit(folder, 0, deltalog.definition([new_field(*field) for field in types.items()], []) + adds)
    return sum(add["add"]["size"] for add in adds)


def only_file(folder):
    snapshot = deltalog.snapshot(folder)
    (file,) = snapshot.files.values()
    return snapshot.locate(file["path"])


def as_rows(table):
    return list(zip(*table.to_pydict().values(), strict=True))


def encoded_part(number):
    chance, ids = np.random.default_rng(number), range(number * ROWS, (number + 1) * ROWS)
    columns = [
        pa.array(ids),
        (np.array(ids) * 1001 + chance.integers(0, 9, ROWS) + 2**31 - 5_000_000).astype(np.int32),
        [f"Customer {key}" if key % 500 else None for key in ids],
        [chance.bytes(size) for size in chance.integers(3, 7, ROWS)],
        pa.array([decimal.Decimal(key - 100) / 100 for key in ids], pa.decimal128(38, 2)),
        [key < 7777 for key in ids],
    ]
    return pa.table(columns, names=list(ENCODINGS))


@pytest.fixture(scope="module", params=[(), ("--zorder", "id")], ids=["compacted", "sorted"])
def delta_encoded(request, tmp_path_factory):
    """A rewritten table, its rows, and the bytes that it had before."""
    folder, parts = tmp_path_factory.mktemp("encoded"), [encoded_part(number) for number in range(FILES)]
    types = {name: kind for name, (kind, _) in ENCODINGS.items()}
    encodings = {name: encoding for name, (_, encoding) in ENCODINGS.items()}
    size = make_table(folder, types, parts, use_dictionary=False, column_encoding=encodings)
    laketune.result("optimize", folder, *request.param)
    return folder, as_rows(pa.concat_tables(parts)), size


def test_the_inputs_encodings_are_kept(delta_encoded):
    folder, rows, size = delta_encoded
    output = only_file(folder)
    group = pq.read_metadata(output).row_group(0)
    for index, (name, (_, encoding)) in enumerate(ENCODINGS.items()):
        kept = (
            "DELTA_BYTE_ARRAY" if encoding == "DELTA_LENGTH_BYTE_ARRAY" else encoding
        )  # Spark 3.5 misreads the other.
        assert set(group.column(index).encodings) == {"RLE", kept}, name
    assert output.stat().st_size <= 1.1 * size
    assert sorted(as_rows(pq.read_table(output))) == rows


def read_with_deltalake(table, first_id):
    import deltalake

    if hasattr(deltalake, "QueryBuilder"):  # This reads with arrow-rs, and the other way with pyarrow.
        import pyarrow

        query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table))
        rows = pyarrow.table(query.execute(f"SELECT * FROM t WHERE id >= {first_id}").read_all())
    else:
        rows = deltalake.DeltaTable(table).to_pyarrow_table(filters=[("id", ">=", first_id)])
    return [tuple(row.values()) for row in rows.to_pylist()]


@pytest.mark.parametrize("judge", DELTALAKES + SPARKS, indirect=True)
def test_peers_read_the_kept_encodings(judge, delta_encoded):
    folder, rows, _ = delta_encoded
    for first_id in (0, 21_234):  # The second makes readers skip pages, and rows within one.
        if judge.is_spark:
            found = judge.sql(f"SELECT * FROM parquet.`{only_file(folder)}` WHERE id >= {first_id}")
        else:
            found = judge.call(read_with_deltalake, str(folder), first_id)
        assert sorted(found) == rows[first_id:]


def test_pyarrow_reads_split_byte_streams(tmp_path):
    parts = [pa.table({"x": 1 + np.arange(number * ROWS, (number + 1) * ROWS) / 65536}) for number in range(FILES)]
    make_table(tmp_path, {"x": "double"}, parts, use_dictionary=False, use_byte_stream_split=True)
    laketune.result("optimize", tmp_path)
    output = only_file(tmp_path)
    assert "BYTE_STREAM_SPLIT" in pq.read_metadata(output).row_group(0).column(0).encodings
    assert pq.read_table(output)["x"].equals(pa.concat_tables(parts)["x"])


def rows_left_by_filters(spark, path, column, values):
    """For each value, the rows of the row groups that parquet-java does not rule out by their bloom filters."""
    parquet = spark._jvm.org.apache.parquet
    predicates = parquet.filter2.predicate.FilterApi
    location = spark._jvm.org.apache.hadoop.fs.Path(path)
    file = parquet.hadoop.util.HadoopInputFile.fromPath(location, spark._jsc.hadoopConfiguration())
    counts = []
    for value in values:
        if isinstance(value, str):
            equals = predicates.eq(predicates.binaryColumn(column), parquet.io.api.Binary.fromString(value))
        else:
            equals = predicates.eq(predicates.longColumn(column), value)
        options = parquet.ParquetReadOptions.builder().useStatsFilter(False).useDictionaryFilter(False)
        options = options.useColumnIndexFilter(False).withRecordFilter(parquet.filter2.compat.FilterCompat.get(equals))
        reader = parquet.hadoop.ParquetFileReader.open(file, options.build())
        counts.append(reader.getRecordCount())
        reader.close()
    return counts


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_spark_skips_by_the_rebuilt_bloom_filters(judge, tmp_path):
    keys = np.random.default_rng(1).integers(2**40, 2**60, FILES * ROWS)
    parts = [pa.table({"key": part, "group": [f"g{key % 300}" for key in part]}) for part in np.split(keys, FILES)]
    filters = {name: {"ndv": ROWS, "fpp": 0.01} for name in ("key", "group")}
    make_table(tmp_path, {"key": "long", "group": "string"}, parts, bloom_filter_options=filters)
    assert laketune.result("optimize", tmp_path)["dropped"] == []
    output = str(only_file(tmp_path))

    present = keys[::2400].tolist()
    probes = {
        "key": (present, [key + 1 for key in present]),
        "group": ([f"g{number}" for number in range(10)], [f"h{number}" for number in range(10)]),
    }
    for column, (there, absent) in probes.items():
        assert judge.call(rows_left_by_filters, output, column, there) == [len(keys)] * len(there)
        assert judge.call(rows_left_by_filters, output, column, absent).count(0) >= len(absent) - 1


def test_pyarrow_sees_the_same_schema_and_order(tmp_path):
    schema = pa.schema(
        {"id": pa.int64(), "at": pa.timestamp("us", "Europe/Zurich"), "s": pa.large_string()}, {"a": "b"}
    )
    parts = [pa.table([[number], [number], ["x"]], schema=schema) for number in range(FILES)]
    order = (pq.SortingColumn(0),)
    make_table(tmp_path, {"id": "long", "at": "timestamp", "s": "string"}, parts, sorting_columns=order)
    laketune.result("optimize", tmp_path)
    output = only_file(tmp_path)
    assert pq.read_table(output).equals(pa.concat_tables(parts), check_metadata=True)
    assert pq.read_metadata(output).row_group(0).sorting_columns == order
