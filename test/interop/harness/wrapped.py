"""Plain Parquet files made into Delta tables."""

import shutil
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from harness import deltalog
from harness.rows import Field, new_field

PRIMITIVES = {
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
}


def fields(schema: pa.Schema | pa.StructType) -> list[Field]:
    """The columns that have a Delta equivalent. Unsigned integers and 16-bit floats have none."""
    return [new_field(field.name, found) for field in schema if (found := _delta_type(field.type))]


def has_equivalent(file: Path) -> bool:
    try:
        return bool(fields(pq.read_schema(file)))
    except pa.ArrowInvalid:
        return False


def twice(file: Path, table: Path) -> None:
    table.mkdir()
    for name in ("first.parquet", "second.parquet"):
        shutil.copyfile(file, table / name)
    adopt(table, pq.read_schema(file))


def adopt(table: Path, schema: pa.Schema) -> None:
    """Writes a log, without statistics, for the files in a folder."""
    common = {"partitionValues": {}, "modificationTime": 0, "dataChange": True}
    adds = [{"add": {"path": file.name, "size": file.stat().st_size, **common}} for file in sorted(table.iterdir())]
    deltalog.commit(table, 0, deltalog.definition(fields(schema), []) + adds)


def _delta_type(arrow: pa.DataType) -> Any:
    if pa.types.is_struct(arrow):
        return (children := fields(arrow)) and {"type": "struct", "fields": children}
    if pa.types.is_map(arrow):
        key, value = _delta_type(arrow.key_type), _delta_type(arrow.item_type)
        return key and value and {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
    if pa.types.is_list(arrow):
        element = _delta_type(arrow.value_type)
        return element and {"type": "array", "elementType": element, "containsNull": True}
    if pa.types.is_decimal(arrow):
        return f"decimal({arrow.precision},{arrow.scale})"
    if pa.types.is_timestamp(arrow):
        return "timestamp"
    if pa.types.is_fixed_size_binary(arrow):
        return "binary"
    return next((name for name, primitive in PRIMITIVES.items() if primitive == arrow), None)
