"""Makes a table ten times as large, by repeating each of its files under new names."""

import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness import deltalog
from harness.deltalog import Action

COPIES = range(10)


def make(table: Path, source: Path) -> None:
    (table / "_delta_log").mkdir()
    for file in sorted((source / "_delta_log").iterdir()):
        if match := deltalog.COMMIT.fullmatch(file.name):
            deltalog.commit(table, int(match[1]), (copy for line in deltalog.actions(file) for copy in _copies(line)))
        elif file.suffix == ".parquet":
            _repeat_checkpoint(file, table / "_delta_log" / file.name)
        else:
            shutil.copy(file, table / "_delta_log")
            continue
        shutil.copystat(file, table / "_delta_log" / file.name)
    for file in source.rglob("part-*"):
        folder = table / file.parent.relative_to(source)
        folder.mkdir(exist_ok=True)
        for copy in COPIES:
            os.link(file, folder / _renamed(file.name, copy))


def _renamed(path: str, copy: int) -> str:
    return path.replace("part-", f"part-{copy}")


def _copies(action: Action) -> list[Action]:
    [(kind, fields)] = action.items()
    if kind not in ("add", "remove"):
        return [action]
    return [{kind: fields | {"path": _renamed(fields["path"], copy)}} for copy in COPIES]


def _repeat_checkpoint(source: Path, target: Path) -> None:
    rows = pq.read_table(source)
    is_add = rows["add"].is_valid()
    adds, column = rows.filter(is_add), rows.column_names.index("add")
    options = {"compression": "snappy", "write_batch_size": 256, "store_schema": False, "data_page_version": "1.0"}
    with pq.ParquetWriter(target, rows.schema, **options) as out:
        out.write_table(rows.filter(pc.invert(is_add)))
        for copy in COPIES:
            renamed = []
            for chunk in adds["add"].chunks:
                path, *others = chunk.flatten()
                path = pc.replace_substring(path, "part-", _renamed("part-", copy))
                renamed.append(pa.StructArray.from_arrays([path, *others], fields=list(chunk.type)))
            out.write_table(adds.set_column(column, "add", pa.chunked_array(renamed)), row_group_size=500_000)
