"""pyarrow as a reader of a table's data files. It knows nothing of Delta, so this module applies the log to them."""

import base64
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyroaring import BitMap64

from harness.deltalog import Action, Snapshot
from harness.peer import reading
from harness.queries import Query, is_nan
from harness.rows import Field, Rows, kind, physical

# Python has Z85 only from 3.13. It is Base85 with another alphabet.
Z85_TO_BASE85 = str.maketrans(
    string.digits + string.ascii_lowercase + string.ascii_uppercase + ".-:+=^!/*?&<>()[]{}@%$#",
    string.digits + string.ascii_uppercase + string.ascii_lowercase + "!#$%&()*+-;<=>?@^_`{|}~",
)


class PyArrow:
    name = "pyarrow"

    def read(self, snapshot: Snapshot, queries: list[Query]) -> list[Rows]:
        files = [DataFile(snapshot, add) for add in snapshot.files.values()]
        names = {field["name"] for field in stored_fields(snapshot)}.intersection(*(f.rows.names for f in files))
        fields = [field for field in stored_fields(snapshot) if field["name"] in names]

        def scan(query: Query) -> Rows:
            parts = (query.answer(file.rows.take(file.candidates(query))).only(names) for file in files)
            return Rows(fields, [row for part in parts for row in part.values])

        return [scan(query) for query in (Query([]), *queries)]


def count_rows(snapshot: Snapshot) -> int:
    total = 0
    for add in snapshot.files.values():
        footer = pq.read_metadata(snapshot.locate(add["path"]))
        total += sum(footer.row_group(i).num_rows for i in range(footer.num_row_groups))
        total -= (add.get("deletionVector") or {}).get("cardinality", 0)
    return total


def stored_fields(snapshot: Snapshot) -> list[Field]:
    return [field for field in snapshot.row_fields() if field["name"] not in snapshot.metadata["partitionColumns"]]


class DataFile:
    """One file's physical rows, deleted ones included, in those columns that pyarrow can decode."""

    def __init__(self, snapshot: Snapshot, add: Action) -> None:
        path = snapshot.locate(add["path"])
        with reading():
            file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", page_checksum_verification=True)
            table = file.read()
        self.footer, self.schema = file.metadata, file.schema_arrow
        self._fragment = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us").make_fragment(pa.OSFile(str(path)))
        self._deleted = _deleted_rows(snapshot, add.get("deletionVector"))
        fields = stored_fields(snapshot)
        by_id = snapshot.properties.get("delta.columnMapping.mode") == "id"
        names = dict(_names_by_id(table.schema)) if by_id else None
        columns: dict[str, list[Any]] = {}
        for field, stored in zip(fields, physical(fields, names), strict=True):
            with suppress(TypeError, KeyError):  # A shredded variant.
                part = table.select([name for name in table.column_names if name == stored["name"]])
                columns[field["name"]] = [row[0] for row in Rows.decode(part, [stored]).values]
        if snapshot.tracks_rows:
            ids, versions = columns["_row_id"], columns["_row_commit_version"]
            ids[:] = [add["baseRowId"] + i if stored is None else stored for i, stored in enumerate(ids)]
            versions[:] = [add["defaultRowCommitVersion"] if stored is None else stored for stored in versions]
        values = list(zip(*columns.values(), strict=True)) if columns else [()] * len(table)
        self.rows = Rows([field for field in fields if field["name"] in columns], values)

    def candidates(self, query: Query) -> list[int]:
        """The live rows of those row groups that pyarrow does not rule out by their statistics."""
        fragment = self._fragment
        for test in self._filters(query):
            with reading():
                fragment = fragment.subset(test) if fragment.row_groups else fragment
        kept, start, indices = {group.id for group in fragment.row_groups}, 0, []
        for group in self._fragment.row_groups:
            if group.id in kept:
                indices += [i for i in range(start, start + group.num_rows) if i not in self._deleted]
            start += group.num_rows
        return indices

    def _filters(self, query: Query) -> Iterator[pc.Expression]:
        names = dict(zip(self.rows.names, (field["name"] for field in physical(self.rows.fields)), strict=True))
        for condition in query.conditions:
            name = names[condition.path[0]]
            if len(condition.path) > 1 or name not in self.schema.names or condition.path[0].startswith("_row_"):
                continue
            if condition.value is None:
                yield pc.field(name).is_null()
            elif not is_nan(condition.value):
                yield pc.field(name) == pa.scalar(
                    condition.value, _literal_type(condition.type, self.schema.field(name))
                )


def _names_by_id(fields: Iterable[pa.Field]) -> Iterator[tuple[int, str]]:
    for field in fields:
        if number := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield int(number), field.name
        yield from _names_by_id(field.type.field(i) for i in range(field.type.num_fields))


def _literal_type(delta_type: str, stored: pa.Field) -> pa.DataType | None:
    match kind(delta_type):
        case "date":
            return pa.date32()
        case "timestamp" | "timestamp_ntz":
            return pa.timestamp("us", getattr(stored.type, "tz", None))
    return None


def _deleted_rows(snapshot: Snapshot, vector: Action | None) -> BitMap64:
    if not vector:
        return BitMap64()
    place, size = vector["pathOrInlineDv"], vector["sizeInBytes"]
    if vector["storageType"] == "i":
        stored = _z85(place)
    else:
        path = snapshot.locate(place)
        if vector["storageType"] == "u":
            path = snapshot.table / place[:-20] / f"deletion_vector_{UUID(bytes=_z85(place[-20:]))}.bin"
        stored = path.read_bytes()[vector["offset"] + 4 :]
    return BitMap64.deserialize(stored[4:size])  # After the magic number.


def _z85(text: str) -> bytes:
    return base64.b85decode(text.translate(Z85_TO_BASE85))
