"""Tables of small files that are unlike lineitem, so that compaction is not tuned to one shape."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import Schema

from bench import lineitem, warm_spark
from harness import deltalog
from harness.rows import new_field

PARTITIONS = 10_000
Rows = Callable[[np.random.Generator, int], pa.Table]


def wide_rows(rng: np.random.Generator, count: int) -> pa.Table:
    """200 columns: keys, measures, labels, dates, and flags that are mostly null."""
    kinds: list[Callable[[], pa.Array]] = [
        lambda: pa.array(rng.integers(0, 10 ** rng.choice([2, 4]), count)),
        lambda: pa.array(rng.random(count).round(3)),
        lambda: _words(rng, count),
        lambda: pa.array(rng.integers(18_000, 20_000, count).astype(np.int32)).cast(pa.date32()),
        lambda: pa.array(rng.random(count) < 0.5, mask=rng.random(count) < 0.9),
    ]
    return pa.table({f"c{i}": kinds[i % len(kinds)]() for i in range(200)})


def nested_rows(rng: np.random.Generator, count: int) -> pa.Table:
    """Orders with an address, a map of attributes, and a list of items that each have a list of tags."""

    def offsets(length: int, most: int) -> pa.Array:
        return pa.array(np.concatenate([[0], np.cumsum(rng.integers(0, most + 1, length))]).astype(np.int32))

    to_items, to_pairs = offsets(count, 8), offsets(count, 4)
    items, pairs = to_items[-1].as_py(), to_pairs[-1].as_py()
    to_tags = offsets(items, 3)
    tags = pa.ListArray.from_arrays(to_tags, _words(rng, to_tags[-1].as_py()))
    item = pa.StructArray.from_arrays(
        [pa.array(rng.integers(0, 10**6, items)), pa.array(rng.random(items)), tags], ["product", "price", "tags"]
    )
    place = np.arange(pairs) - np.repeat(to_pairs.to_numpy()[:-1], np.diff(to_pairs))
    address = [_words(rng, count), pa.array(rng.integers(0, 99_999, count))]
    return pa.table(
        {
            "id": rng.integers(0, 2**62, count),
            "address": pa.StructArray.from_arrays(address, ["city", "code"], mask=pa.array(rng.random(count) < 0.1)),
            "attributes": pa.MapArray.from_arrays(to_pairs, pa.array(lineitem.MODES).take(place), _words(rng, pairs)),
            "items": pa.ListArray.from_arrays(to_items, item),
        }
    )


def text_rows(rng: np.random.Generator, count: int) -> pa.Table:
    """A random key, and a text of about 2 KB that occurs once."""
    offsets = np.concatenate([[0], np.cumsum(rng.integers(100, 500, count))]).astype(np.int32)
    text = pc.binary_join(pa.ListArray.from_arrays(offsets, _words(rng, offsets[-1])), " ")
    return pa.table({"key": [rng.bytes(16).hex() for _ in range(count)], "text": text})


def alike_files(table: Path, make: Rows, files: int, rows: int) -> None:
    rng = np.random.default_rng(7)
    _write(table, (({}, make(rng, rows)) for _ in range(files)), [])


def many_partitions(table: Path) -> None:
    """Three files of 100 rows in each."""
    rng = np.random.default_rng(8)
    stores = (str(file // 3) for file in range(3 * PARTITIONS))
    _write(table, (({"store": store}, lineitem.rows(rng, 100, 1)) for store in stores), ["store"])


def by_spark(table: Path, source: Path, columns: str, files: int) -> None:
    """Another table's rows as Spark itself writes them."""
    select = f"SELECT /*+ REPARTITION({files}) */ {columns} FROM delta.`{source}`"
    warm_spark.create(table, select)


def _words(rng: np.random.Generator, count: int) -> pa.Array:
    return pa.array(lineitem.WORDS).take(rng.integers(0, len(lineitem.WORDS), count))


def _write(table: Path, files: Iterator[tuple[dict[str, str], pa.Table]], partition_columns: list[str]) -> None:
    adds = []
    for number, (partition, rows) in enumerate(files):
        name = "".join(f"{key}={value}/" for key, value in partition.items()) + f"part-{number:05d}.snappy.parquet"
        (table / name).parent.mkdir(exist_ok=True)
        pq.write_table(rows, table / name, compression="snappy", store_schema=False, store_decimal_as_integer=True)
        file = {"path": name, "partitionValues": partition, "size": (table / name).stat().st_size}
        stats = json.dumps({"numRecords": len(rows)})
        adds.append({"add": file | {"modificationTime": number, "dataChange": True, "stats": stats}})
    fields = json.loads(Schema.from_arrow(rows.schema).to_json())["fields"]
    fields += [new_field(name, "string") for name in partition_columns]
    deltalog.commit(table, 0, deltalog.definition(fields, partition_columns) + adds)
