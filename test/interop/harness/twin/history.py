"""Builds the table that a design describes."""

import json
import time
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from harness import deltalog
from harness.deltalog import Action
from harness.judges import SPARKS, Judges, PeerError
from harness.rows import Field, Row, Rows, physical
from harness.twin import in_deltalake, in_spark
from harness.twin.design import PYARROW, Batch, Design
from harness.twin.engines import cause
from harness.twin.values import partition_text, to_arrow

CODECS = ["snappy", "snappy", "zstd", "gzip", "uncompressed"]
ENCODINGS = {
    "integer": "DELTA_BINARY_PACKED",
    "long": "DELTA_BINARY_PACKED",
    "date": "DELTA_BINARY_PACKED",
    "string": "DELTA_BYTE_ARRAY",
    "binary": "DELTA_LENGTH_BYTE_ARRAY",
}


def stage(path: Path, fields: list[Field], rows: list[Row]) -> str:
    """Writes rows to a Parquet file that any judge can take them from, and returns its path."""
    pq.write_table(to_arrow(fields, rows), path)
    return str(path)


class History:
    def __init__(self, design: Design, table: Path, judges: Judges, chance: Random) -> None:
        self._design, self._table, self._judges, self._chance = design, table, judges, chance
        self.steps: list[str] = []

    def write(self) -> None:
        fields = self._design.batches[0].fields
        deltalog.commit(self._table, 0, [self._protocol(), self._metadata(fields)])
        for number, batch in enumerate(self._design.batches):
            if batch.fields != fields:
                fields = batch.fields
                self._commit([self._metadata(fields)])
                self.steps.append("new schema")
            self._append(number, batch)
        if self._design.deletion_vectors:
            spark = self._judges[self._chance.choice(SPARKS)]
            doomed = [
                row[0] for batch in self._design.batches for row in batch.rows if not self._design.survives(row[0])
            ]
            spark.call(in_spark.execute, f"DELETE FROM delta.`{self._table}` WHERE id IN {tuple(doomed)}")
            self.steps.append(f"{spark.name} deletes")

    def _append(self, number: int, batch: Batch) -> None:
        codec = self._chance.choice(CODECS)
        if batch.writer != PYARROW:
            source = stage(self._table.with_name(f"batch-{number}.parquet"), batch.fields, batch.rows)
            try:
                self._append_by_judge(batch.writer, source, codec)
                return
            except PeerError as error:
                self.steps.append(f"{batch.writer} refused ({cause(str(error))[:120]})")
        self._append_by_hand(number, batch, codec)

    def _append_by_judge(self, name: str, source: str, codec: str) -> None:
        judge, table = self._judges[name], str(self._table)
        if judge.is_spark:
            timestamps = self._chance.choice(["INT96", "TIMESTAMP_MICROS"])
            calendar = self._chance.choice(["CORRECTED", "CORRECTED", "LEGACY"])
            judge.call(in_spark.append, table, source, codec, timestamps, calendar)
            self.steps.append(f"{name} {codec} {timestamps} {calendar}")
        else:
            judge.call(in_deltalake.append, table, source, codec)
            self.steps.append(f"{name} {codec}")

    def _append_by_hand(self, number: int, batch: Batch, codec: str) -> None:
        rows = Rows(physical(batch.fields), batch.rows)
        keys = [i for i, field in enumerate(batch.fields) if field["name"] in self._design.partition_columns]
        partitions = defaultdict(list)
        for index, row in enumerate(rows.values):
            partitions[tuple((rows.names[i], partition_text(rows.fields[i]["type"], row[i])) for i in keys)].append(
                index
            )

        adds: list[Action] = []
        for partition, indices in partitions.items():
            stored = rows.take(indices).only(set(rows.names) - dict(partition).keys())
            file = self._table / f"batch-{number}-{len(adds)}.parquet"
            self._write_file(file, to_arrow(stored.fields, stored.values), stored.fields, codec)
            add = {
                "path": file.name,
                "partitionValues": dict(partition),
                "size": file.stat().st_size,
                "modificationTime": int(time.time() * 1000),
                "dataChange": True,
                "stats": json.dumps({"numRecords": len(indices)}),
            }
            adds.append({"add": add})
        self._commit(adds)
        self.steps.append(f"{PYARROW} {codec}")

    def _write_file(self, file: Path, data: pa.Table, fields: list[Field], codec: str) -> None:
        chance = self._chance
        encodings = {field["name"]: ENCODINGS[field["type"]] for field in fields if str(field["type"]) in ENCODINGS}
        layouts: list[dict[str, Any]] = [
            {"use_dictionary": True},
            {"use_dictionary": False},
            {"use_dictionary": False, "column_encoding": encodings},
        ]
        pq.write_table(
            data,
            file,
            compression=codec.replace("uncompressed", "none"),
            data_page_version=chance.choice(["1.0", "2.0"]),
            row_group_size=chance.choice([3, 1000]),
            store_decimal_as_integer=chance.random() < 0.5,
            write_page_index=chance.random() < 0.5,
            store_schema=chance.random() < 0.5,
            **chance.choice(layouts),
        )

    def _commit(self, actions: list[Action]) -> None:
        deltalog.commit(self._table, deltalog.snapshot(self._table).version + 1, actions)

    def _protocol(self) -> Action:
        design = self._design
        wanted = {"deletionVectors": design.deletion_vectors, "timestampNtz": design.zoneless}
        features = [name for name in wanted if wanted[name]]
        if not features:
            reader, writer = (2, 5) if design.mapping else (1, 2)
            return {"protocol": {"minReaderVersion": reader, "minWriterVersion": writer}}
        if design.mapping:
            features.append("columnMapping")
        lists = {"readerFeatures": features, "writerFeatures": [*features, "invariants"]}
        return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **lists}}

    def _metadata(self, fields: list[Field]) -> Action:
        _, action = deltalog.definition(fields, self._design.partition_columns)
        action["metaData"] |= {"configuration": self._design.properties, "createdTime": 0}
        return action
