"""The tables that are judged: Spark's recipes, the public corpus, and plain Parquet files."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from harness import deltalog, recipes, wrapped
from harness.environment import CORPUS

# Features that bar every change to a table, and those that bar only rewriting its files.
UNSUPPORTED = {"liquid", "catalogManaged", "catalogOwned", "geospatial", "timestampNanos"}
NOT_REWRITTEN = {"icebergCompatV2"}
UNIFORM = "delta.universalFormat.enabledFormats"
# Refused for something other than a feature. Spark will not open these either.
ODD_REFUSALS = {
    "delta-rs/simple_table_features": "reader version 5",
    "delta-kernel-rs/type-widening": "typeWidening",  # It records a change that the protocol does not allow.
}

MOST_ROWS_TO_DOUBLE = 100_000
# Optimize would leave these nothing to purge, so they also go through purge first.
PURGEABLE_RECIPES = ("deletion_vectors", "row_tracking", "mapping_by_name")

Make = Callable[[Path, Callable[[], SparkSession]], None]


@dataclass(frozen=True)
class Source:
    name: str
    make: Make  # Writes the table at a path.
    purge_first: bool = False
    optimize_flags: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]


def recipe(name: str) -> Source:
    return Source(f"spark/{name}", partial(_copy_recipe, name))


def accepted(full: bool) -> Iterator[Source]:
    for name in recipes.RECIPES:
        if name == "large":
            flags = ("--target-size", "8MB", "--row-group-rows", "45000")
            yield Source("spark/large", recipe(name).make, optimize_flags=flags)
        else:
            yield recipe(name)
        if name in PURGEABLE_RECIPES:
            yield Source(f"spark/{name}-purged", recipe(name).make, purge_first=True)
    entries = [e for e in _manifest() if e["status"] == "valid" and not e["log_only"] and not _refusal_words(e)]
    for entry in entries if full else _one_per_feature_set(entries):
        yield Source(f"corpus/{entry['id']}", partial(_copy_mergeable, entry))
    for file in sorted((CORPUS / "parquet").glob("*.parquet")):
        if wrapped.has_equivalent(file):
            yield Source(f"parquet/{file.stem}", partial(_wrap, file))


def refused() -> Iterator[tuple[Source, set[str]]]:
    """Each with the words of which the refusal must use one."""
    for entry in _manifest():
        if entry["status"] in ("valid", "unsupported", "catalog-managed") and (words := _refusal_words(entry)):
            yield Source(f"corpus/{entry['id']}", partial(_copy, entry)), words


def _manifest() -> list[dict[str, Any]]:
    manifest = CORPUS / "manifest.json"
    return json.loads(manifest.read_bytes())["tables"] if manifest.exists() else []


def _features(entry: dict[str, Any]) -> set[str]:
    return {*entry["reader_features"], *entry["writer_features"]}


def _refusal_words(entry: dict[str, Any]) -> set[str]:
    words = _features(entry) & (UNSUPPORTED | NOT_REWRITTEN)
    if entry["configuration"].get(UNIFORM):
        words.add("UniForm")
    if entry["id"] in ODD_REFUSALS:
        words.add(ODD_REFUSALS[entry["id"]])
    return words


def _one_per_feature_set(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of each set, the table with the most traits, such as nested types or a checkpoint."""
    chosen = {}
    for entry in sorted(entries, key=lambda entry: (entry["expected"]["active_files"] > 0, len(entry["tags"]))):
        features = frozenset(_features(entry) - {"appendOnly", "invariants"})
        chosen[entry["min_writer_version"], features, entry["configuration"].get("delta.columnMapping.mode")] = entry
    return list(chosen.values())


def _copy_recipe(name: str, table: Path, spark: Callable[[], SparkSession]) -> None:
    shutil.copytree(recipes.table(name, spark), table)


def _wrap(file: Path, table: Path, _: object) -> None:
    wrapped.twice(file, table)


def _copy(entry: dict[str, Any], table: Path, _: object) -> None:
    # Some commits were edited upstream after Hadoop had checksummed them, and Spark would not read those.
    stale = shutil.ignore_patterns(".*.json.crc")
    shutil.copytree(CORPUS / entry["path"], table, copy_function=shutil.copyfile, ignore=stale)


def _copy_mergeable(entry: dict[str, Any], table: Path, _: object) -> None:
    """Where a table has nothing to merge or purge, and a plain commit is legal, adds a copy of each of its files."""
    _copy(entry, table, _)
    snapshot = deltalog.snapshot(table)
    adds = list(snapshot.files.values())
    if (
        len(snapshot.partitions()) < len(adds)
        or any(add.get("deletionVector") for add in adds)
        or snapshot.features & {"rowTracking", "inCommitTimestamp"}
        or not 0 < entry["expected"]["rows_from_footers"] <= MOST_ROWS_TO_DOUBLE
    ):
        return
    copies = []
    for n, add in enumerate(adds):
        shutil.copyfile(snapshot.locate(add["path"]), table / f"copy-{n}.parquet")
        known = {key: value for key, value in add.items() if value is not None}
        copies.append({"add": known | {"path": f"copy-{n}.parquet", "dataChange": True}})
    deltalog.commit(table, snapshot.version + 1, copies)
