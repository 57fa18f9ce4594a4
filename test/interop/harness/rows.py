"""Rows in one exact form, whichever peer read them.

Dates are days and timestamps microseconds since 1970, because Python's own types do not hold every year. Structs and
map entries are tuples. Rows are compared by `repr`, which tells 0.0 from -0.0 and finds NaN equal to itself.
"""

import decimal
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow as pa
from pyspark.sql.variant_utils import VariantUtils

Field = dict[str, Any]  # As in a Delta schema.
Row = tuple[Any, ...]

PHYSICAL_NAME = "delta.columnMapping.physicalName"
EXACT = decimal.Context(prec=80, traps=[decimal.Inexact])


@dataclass(frozen=True)
class Leaf:
    """A column that can have statistics: one reached through structs alone."""

    path: tuple[str, ...]
    type: Any
    values: list[Any]


@dataclass(frozen=True)
class Rows:
    fields: list[Field]
    values: list[Row]

    @staticmethod
    def decode(table: pa.Table, fields: list[Field]) -> "Rows":
        columns = {name: table[name].combine_chunks() for name in table.column_names}
        return Rows(fields, _decode_fields(columns, fields, len(table)))

    @property
    def names(self) -> list[str]:
        return [field["name"] for field in self.fields]

    def getter(self, path: tuple[str, ...]) -> Callable[[Row], Any]:
        positions, parent = [], {"fields": self.fields}
        for name in path:
            positions.append([field["name"] for field in parent["fields"]].index(name))
            parent = parent["fields"][positions[-1]]["type"]

        def get(value: Any) -> Any:
            for position in positions:
                value = value and value[position]
            return value

        return get

    def only(self, names: Collection[str]) -> "Rows":
        kept = [i for i, field in enumerate(self.fields) if field["name"] in names]
        if len(kept) == len(self.fields):
            return self
        return Rows([self.fields[i] for i in kept], [tuple(row[i] for i in kept) for row in self.values])

    def take(self, indices: Collection[int]) -> "Rows":
        return Rows(self.fields, [self.values[i] for i in indices])

    def leaves(self) -> Iterator[Leaf]:
        return _leaves((), self.fields, self.values)

    def difference(self, expected: "Rows") -> str:
        """Describes how the two differ, in any order of rows. Empty when they do not."""
        have, want = self._counts, expected._counts
        if have.items() == want.items():
            return ""
        lines = []
        for label, rows in (("missing", want - have), ("unexpected", have - want)):
            lines += [f"{rows.total()} {label}, such as {row[:600]}" for row in sorted(rows)[:1]]
        return "\n".join(lines)

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(map(repr, self.values))


def kind(delta_type: Any) -> str:
    """The name of a type without its parameters."""
    return str(delta_type["type"] if isinstance(delta_type, dict) else delta_type.partition("(")[0])


def precision_and_scale(delta_type: str) -> tuple[int, int]:
    precision, scale = re.findall(r"\d+", delta_type)
    return int(precision), int(scale)


def new_field(name: str, delta_type: Any, nullable: bool = True) -> Field:
    return {"name": name, "type": delta_type, "nullable": nullable, "metadata": {}}


def physical(fields: list[Field], names_by_id: dict[int, str] | None = None) -> list[Field]:
    """The fields under the names that column mapping gives them in data files and statistics, or that one file uses."""

    def name(field: Field) -> str:
        usual = field["metadata"].get(PHYSICAL_NAME, field["name"])
        return str((names_by_id or {}).get(field["metadata"].get("delta.columnMapping.id"), usual))

    def rename(delta_type: Any) -> Any:
        if not isinstance(delta_type, dict):
            return delta_type
        return {
            key: physical(part, names_by_id) if key == "fields" else rename(part) for key, part in delta_type.items()
        }

    return [f | {"name": name(f), "type": rename(f["type"])} for f in fields]


def _leaves(prefix: tuple[str, ...], fields: list[Field], rows: list[Any]) -> Iterator[Leaf]:
    for i, field in enumerate(fields):
        path, values = (*prefix, field["name"]), [None if row is None else row[i] for row in rows]
        if kind(field["type"]) == "struct":
            yield from _leaves(path, field["type"]["fields"], values)
        else:
            yield Leaf(path, field["type"], values)


def _decode_fields(arrays: dict[str, pa.Array], fields: list[Field], count: int) -> list[Row]:
    columns = [_decode(arrays[f["name"]], f["type"]) if f["name"] in arrays else [None] * count for f in fields]
    return list(zip(*columns, strict=True)) if columns else [()] * count


def _decode(array: pa.Array, delta_type: Any) -> list[Any]:
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.null_count == len(array):
        return [None] * len(array)
    match kind(delta_type):
        case "struct":
            children = dict(zip(array.type.names, array.flatten(), strict=True))
            structs = _decode_fields(children, delta_type["fields"], len(array))
            return [row if valid else None for row, valid in zip(structs, array.is_valid().to_pylist(), strict=True)]
        case "array":
            return _split(array, _decode(array.values, delta_type["elementType"]))
        case "map":
            keys, items = _decode(array.keys, delta_type["keyType"]), _decode(array.items, delta_type["valueType"])
            return _split(array, list(zip(keys, items, strict=True)))
        case "variant":  # One value has many encodings, and shredding does not keep the original.
            return [v and [VariantUtils.to_python(v["value"], v["metadata"])] for v in array.to_pylist()]
        case "date":
            return list(array.cast(pa.int32()).to_pylist())
        case "timestamp" | "timestamp_ntz":
            zone = getattr(array.type, "tz", None)  # A widened column may hold dates.
            return list(array.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_pylist())
        case "double":
            return list(array.cast(pa.float64()).to_pylist())
        case "string":
            return list(array.cast(pa.large_string()).to_pylist())
        case "decimal":
            unit = decimal.Decimal(1).scaleb(-precision_and_scale(delta_type)[1])
            return [None if v is None else EXACT.quantize(v, unit) for v in array.to_pylist()]
    return list(array.to_pylist())


def _split(lists: pa.Array, elements: list[Any]) -> list[Any]:
    spans = zip(pairwise(lists.offsets.to_pylist()), lists.is_valid().to_pylist(), strict=True)
    return [elements[start:end] if valid else None for (start, end), valid in spans]
