"""Awkward names and values, in the form that `harness.rows` uses."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa

from harness.rows import Field, kind, precision_and_scale
from harness.wrapped import PRIMITIVES

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _days(text: str) -> int:
    return (date.fromisoformat(text) - EPOCH.date()).days


def _microseconds(text: str) -> int:
    return (datetime.fromisoformat(text + "Z") - EPOCH) // timedelta(microseconds=1)


NAMES = ["größe", "名前", "unit price", "50%", "a%20b", "a+b", "k=v", "t:z", "item#", "order-id", "Mixed", "a.b"]

PARTITION_VALUES: dict[str, list[Any]] = {
    "string": [
        *("Zürich", "東京", "😀", "São Paulo", "a b", " padded ", "100%", "a%20b", "%C3%BC", "a+b", "k=v", "12:30"),
        *("#1", "a/b", "why?", "it's", "[x]", "a&b;c,d", "(x)~!$@", "back\\slash", "..", "_hidden", "plain", ""),
    ],
    "integer": [-1, 0, 7, 2**31 - 1],
    "boolean": [False, True],
    "date": [_days("2024-02-29"), _days("1969-12-31"), _days("9999-12-31")],
    "timestamp": [_microseconds("2024-01-01T12:30:00"), _microseconds("2024-01-01T12:30:00.123456"), 0],
}

_TIMESTAMPS = [
    *map(_microseconds, ["0001-01-01T00:00:00", "1582-10-10T01:02:03", "1899-12-31T23:59:59.999999"]),
    *map(_microseconds, ["1969-12-31T23:59:59.999999", "9999-12-31T23:59:59.999999"]),
]
_FLOATS = [math.nan, math.nan, math.inf, -math.inf, 0.0, 0.0, -0.0]
EXTREMES: dict[str, list[Any]] = {
    "boolean": [False, True],
    "byte": [-128, 127],
    "short": [-(2**15), 2**15 - 1],
    "integer": [-(2**31), 2**31 - 1],
    "long": [-(2**63) + 1, 2**53 + 1, 2**63 - 1],
    "float": [*_FLOATS, 0.10000000149011612, 3.4028234663852886e38],
    "double": [*_FLOATS, 0.1, 5e-324, 1.7976931348623157e308],
    "decimal(9,2)": [Decimal("-9999999.99"), Decimal("0.00"), Decimal("9999999.99")],
    "decimal(38,6)": [Decimal("-12345678901234567890.000001"), Decimal("12345678901234567890123456789012.000001")],
    "string": ["", " ", "Zürich", "it's", '"\\\n', "\uffff", "😀", "z" * 31 + "😀z", "\U0010ffff" * 40, "long " * 900],
    "binary": [b"", b"\x00", b"\xff" * 70],
    "date": [_days("0001-01-01"), _days("1582-10-04"), _days("1899-12-31"), _days("9999-12-31")],
    "timestamp": _TIMESTAMPS,
    "timestamp_ntz": _TIMESTAMPS,
}


class Values:
    """Draws values. Each field keeps to a few extremes of its type, so that the others are not always hidden."""

    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self._habits: dict[tuple[str, str], tuple[list[Any], float]] = {}

    def draw(self, field: Field) -> Any:
        delta_type = field["type"]
        extremes, null_share = self._habit(field)
        if field["nullable"] and self._chance.random() < null_share:
            return None
        match kind(delta_type):
            case "struct":
                return tuple(map(self.draw, delta_type["fields"]))
            case "array":
                return self._several(field, delta_type["elementType"])
            case "map":
                return [(f"key {n}", item) for n, item in enumerate(self._several(field, delta_type["valueType"]))]
        if extremes and self._chance.random() < 0.15:
            return self._chance.choice(extremes)
        return self._ordinary(delta_type)

    def _habit(self, field: Field) -> tuple[list[Any], float]:
        key = field["name"], kind(field["type"])
        if key not in self._habits:
            candidates = EXTREMES.get(str(field["type"]), [])
            extremes = self._chance.sample(candidates, min(len(candidates), self._chance.randint(0, 3)))
            self._habits[key] = extremes, self._chance.choice([0, 0.1, 0.1, 0.3, 0.9])
        return self._habits[key]

    def _several(self, parent: Field, delta_type: Any) -> list[Any]:
        element = {"name": f"in {parent['name']}", "type": delta_type, "nullable": True}
        return [self.draw(element) for _ in range(self._chance.randint(0, 3))]

    def _ordinary(self, delta_type: str) -> Any:
        number = self._chance.randint(1, 120)
        match kind(delta_type):
            case "boolean":
                return number % 2 == 0
            case "float" | "double":
                return number / 4
            case "decimal":
                return Decimal(number * 37 - 1000).scaleb(-precision_and_scale(delta_type)[1])
            case "string":
                return f"{'a shared prefix of more than 32 characters ' * (number % 2)}{number}"
            case "binary":
                return bytes([number]) * (number % 5)
            case "date":
                return _days("2024-01-01") + number
            case "timestamp" | "timestamp_ntz":
                return _microseconds("2024-01-01T00:00:00") + number * 1_000_123
        return number


def partition_text(delta_type: str, value: Any) -> str | None:
    """Returns a value as the log's `partitionValues` spells it."""
    if value is None:
        return None
    match delta_type:
        case "boolean":
            return str(value).lower()
        case "date":
            return str(EPOCH.date() + timedelta(days=value))
        case "timestamp":
            return f"{EPOCH + timedelta(microseconds=value):%Y-%m-%d %H:%M:%S.%f}"
    return str(value)


def to_arrow(fields: list[Field], rows: list[tuple[Any, ...]]) -> pa.Table:
    schema = pa.schema(map(_arrow_field, fields))
    return pa.table([pa.array([row[i] for row in rows], field.type) for i, field in enumerate(schema)], schema=schema)


def arrow_type(delta_type: Any) -> pa.DataType:
    match kind(delta_type):
        case "struct":
            return pa.struct(map(_arrow_field, delta_type["fields"]))
        case "array":
            return pa.list_(arrow_type(delta_type["elementType"]))
        case "map":
            return pa.map_(arrow_type(delta_type["keyType"]), arrow_type(delta_type["valueType"]))
        case "decimal":
            return pa.decimal128(*precision_and_scale(delta_type))
        case "timestamp":
            return pa.timestamp("us", "UTC")
        case "timestamp_ntz":
            return pa.timestamp("us")
    return PRIMITIVES[delta_type]


def _arrow_field(field: Field) -> pa.Field:
    number = field["metadata"].get("delta.columnMapping.id")
    metadata = None if number is None else {"PARQUET:field_id": str(number)}
    return pa.field(field["name"], arrow_type(field["type"]), field["nullable"], metadata)
