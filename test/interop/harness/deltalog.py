"""Just enough of the Delta log to see which files a table has, independently of laketune and of the peers' limits."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow.parquet as pq

from harness.rows import PHYSICAL_NAME, Field, new_field

Action = dict[str, Any]

CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10})|(\.[-\w]+))?\.(?:parquet|json)")
COMMIT = re.compile(r"(\d{20})\.json")

# What Spark's `_metadata` calls them, and the properties that name their hidden columns.
TRACKING = {
    "row_id": "delta.rowTracking.materializedRowIdColumnName",
    "row_commit_version": "delta.rowTracking.materializedRowCommitVersionColumnName",
}


@dataclass
class Snapshot:
    table: Path
    version: int = -1
    protocol: Action = field(default_factory=dict)
    metadata: Action = field(default_factory=dict)
    files: dict[tuple[Path, str], Action] = field(default_factory=dict)
    transactions: dict[str, int] = field(default_factory=dict)
    domains: dict[str, str] = field(default_factory=dict)

    @property
    def fields(self) -> list[Field]:
        return list(json.loads(self.metadata["schemaString"])["fields"])

    @property
    def properties(self) -> dict[str, str]:
        return self.metadata.get("configuration") or {}

    @property
    def features(self) -> set[str]:
        return {*(self.protocol.get("readerFeatures") or ()), *(self.protocol.get("writerFeatures") or ())}

    @property
    def tracks_rows(self) -> bool:
        return self.properties.get("delta.enableRowTracking") == "true"

    def row_fields(self) -> list[Field]:
        """The table's columns, followed by row id and commit version where rows are tracked."""
        return self.fields + [
            new_field(f"_{name}", "long") | {"metadata": {PHYSICAL_NAME: self.properties[key]}}
            for name, key in TRACKING.items()
            if self.tracks_rows
        ]

    def locate(self, path: str) -> Path:
        return self.table / unquote(path.removeprefix("file:"))

    def partitions(self) -> list[list[Action]]:
        groups = defaultdict(list)
        for add in self.files.values():
            groups[json.dumps(add.get("partitionValues") or {}, sort_keys=True)].append(add)
        return list(groups.values())

    def files_not_in(self, other: "Snapshot") -> list[Action]:
        """Compares by the log's own spelling of paths, so that `other` may be a copy of the table elsewhere."""
        known = {add["path"] for add in other.files.values()}
        return [add for add in self.files.values() if add["path"] not in known]

    def apply(self, action: Action) -> None:
        self.protocol = action.get("protocol") or self.protocol
        self.metadata = action.get("metaData") or self.metadata
        if add := action.get("add"):
            self.files[self._identity(add)] = add
        if remove := action.get("remove"):
            self.files.pop(self._identity(remove), None)
        if txn := action.get("txn"):
            self.transactions[txn["appId"]] = txn["version"]
        if domain := action.get("domainMetadata"):
            self.domains[domain["domain"]] = domain["configuration"]
            if domain["removed"]:
                del self.domains[domain["domain"]]

    def _identity(self, file: Action) -> tuple[Path, str]:
        vector = file.get("deletionVector") or {}
        return self.locate(file["path"]), f"{vector.get('pathOrInlineDv')}@{vector.get('offset')}"


def snapshot(table: Path) -> Snapshot:
    log = sorted((table / "_delta_log").iterdir())
    version, parts = newest_checkpoint(table)
    state = Snapshot(table, version)
    for path in log:
        if (match := COMMIT.fullmatch(path.name)) and int(match[1]) > version:
            state.version = int(match[1])
            parts.append(path)
    for part in parts:
        for action in actions(part):
            state.apply(action)
    return state


def definition(fields: list[Field], partition_columns: list[str]) -> list[Action]:
    """The actions that create a table with no features."""
    metadata = {
        "id": "00000000-0000-4000-8000-000000000001",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": partition_columns,
        "configuration": {},
    }
    return [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata}]


def commit_file(table: Path, version: int) -> Path:
    return table / "_delta_log" / f"{version:020d}.json"


def commit(table: Path, version: int, lines: Iterable[Action]) -> None:
    (table / "_delta_log").mkdir(parents=True, exist_ok=True)
    with open(commit_file(table, version), "x") as out:
        out.writelines(json.dumps(action, separators=(",", ":")) + "\n" for action in lines)


def backdate(table: Path) -> None:
    """Makes every file older than any default retention, keeping the commits in order."""
    start = time.time() - 60 * 86400
    for n, path in enumerate(sorted(table.rglob("*"))):
        os.utime(path, (start + n, start + n))


def contents(folder: Path) -> dict[Path, bytes]:
    """Every file below a folder, for showing that a command left it alone."""
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def newest_checkpoint(table: Path) -> tuple[int, list[Path]]:
    found = defaultdict(list)
    for path in sorted((table / "_delta_log").iterdir()):
        if match := CHECKPOINT.fullmatch(path.name):
            found[int(match[1]), int(match[2] or 1), match[3]].append(path)
    return max(((key[0], parts) for key, parts in found.items() if len(parts) == key[1]), default=(-1, []))


def _json_values(text: str) -> Iterator[Action]:
    """One public table spreads each action over several lines."""
    decoder, end = json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        value, end = decoder.raw_decode(text, start)
        yield value


def actions(path: Path) -> Iterator[Action]:
    if path.suffix == ".json":
        listed = list(_json_values(path.read_text()))
    else:
        file = pq.ParquetFile(path)
        columns = [column.path for column in file.schema if "_parsed" not in column.path]
        listed = file.read(columns).to_pylist(maps_as_pydicts="strict")
    for action in listed:
        if sidecar := action.get("sidecar"):
            yield from actions(path.parent / "_sidecars" / Path(sidecar["path"]).name)
        yield action
