"""Holds the files that laketune wrote against what it says of them in the log."""

import json
from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from harness.arrow import DataFile
from harness.deltalog import Action, Snapshot
from harness.queries import INDEXED_COLUMNS, is_nan
from harness.rows import Leaf, Rows, kind, physical

EPOCH = date(1970, 1, 1)
BOUNDS_WITHHELD = "LAKETUNE_BOUNDS_WITHHELD"  # A tag that holds the file's row count.


def faults(snapshot: Snapshot, add: Action, columns: Collection[str]) -> Iterator[str]:
    """What is wrong with one file's entry. Statistics are checked for the named columns."""
    file = DataFile(snapshot, add)
    if add["size"] != (size := snapshot.locate(add["path"]).stat().st_size):
        yield f"size {add['size']} in the log, {size} on disk"
    groups = [file.footer.row_group(i) for i in range(file.footer.num_row_groups)]
    if not all(group.column(i).has_offset_index for group in groups for i in range(group.num_columns)):
        yield "a column chunk has no page index"

    stats = json.loads(add.get("stats") or "{}", parse_float=Decimal)
    withheld = (add.get("tags") or {}).get(BOUNDS_WITHHELD)
    if withheld is not None and withheld != str(file.footer.num_rows):
        yield f"{BOUNDS_WITHHELD} {withheld}, but {file.footer.num_rows} rows"
    if withheld is not None and not stats:
        if not any(map(_may_lack_a_bound, file.rows.leaves())):
            yield "statistics are withheld, though every column has bounds"
        return
    if stats.get("numRecords") != file.footer.num_rows:
        yield f"numRecords {stats.get('numRecords')}, but {file.footer.num_rows} rows"
    by_default = not any(key.startswith("delta.dataSkipping") for key in snapshot.properties)
    legacy = b"org.apache.spark.legacyDateTime" in (file.footer.metadata or {})
    names = dict(zip((field["name"] for field in physical(file.rows.fields)), file.rows.names, strict=True))
    for position, leaf in enumerate(Rows(physical(file.rows.fields), file.rows.values).leaves()):
        if (name := names[leaf.path[0]]) in columns and not name.startswith("_row_"):
            indexed = by_default and position < INDEXED_COLUMNS
            yield from (f"{'.'.join(leaf.path)}: {fault}" for fault in _column_faults(leaf, stats, indexed, legacy))


def _may_lack_a_bound(leaf: Leaf) -> bool:
    values = [value for value in leaf.values if value is not None]
    if leaf.type in ("date", "timestamp", "timestamp_ntz"):
        first, last = _parse("0001-01-01", leaf.type), _parse("9999-12-31", leaf.type)
        return any(not first < value < last for value in values)
    return any(is_nan(value) or (isinstance(value, str) and value.startswith("\U0010ffff")) for value in values)


def _column_faults(leaf: Leaf, stats: Action, indexed: bool, legacy_calendar: bool) -> Iterator[str]:
    low, high, nulls = (_at(stats.get(key), leaf.path) for key in ("minValues", "maxValues", "nullCount"))
    values = [value for value in leaf.values if value is not None]
    if nulls is not None and nulls != len(leaf.values) - len(values):
        yield f"nullCount {nulls}, but {len(leaf.values) - len(values)} nulls"
    if legacy_calendar and leaf.type == "date":  # The log holds these as Spark reads them, so only Spark can judge.
        values = [day for day in values if day >= _parse("1582-10-15", "date")]
    if not values:
        return
    if indexed and leaf.type in ("integer", "long", "string") and low is None:
        yield "no minimum"
    if high is not None and any(map(is_nan, values)):
        yield f"maximum {high}, but NaN ranks higher"
    if low is not None and _parse(low, leaf.type) > min(values):
        yield f"minimum {low} is above {min(values)!r}"
    if high is not None and _parse(high, leaf.type) < max(values):
        yield f"maximum {high} is below {max(values)!r}"


def _at(tree: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        tree = (tree or {}).get(name)
    return tree


def _parse(bound: Any, delta_type: str) -> Any:
    match kind(delta_type):
        case "date":
            return (date.fromisoformat(bound) - EPOCH).days
        case "timestamp" | "timestamp_ntz":
            return int(np.datetime64(bound.removesuffix("Z"), "us").astype(np.int64))  # datetime has no year 0.
        case "float":
            return pa.scalar(float(bound), pa.float32()).as_py()
        case "double":
            return float(bound)
    return bound
