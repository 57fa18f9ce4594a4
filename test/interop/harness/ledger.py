"""A table of numbered rows, and a model of what it must hold after each writer's successful commits."""

import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError

from harness import deltalog
from harness.arrow import PyArrow
from harness.deltars import DeltaRs
from harness.peer import Peer
from harness.spark import Spark

PARTITIONS = 4


class Ledger:
    def __init__(self, table: Path, appends: int, rows: int, properties: dict[str, str] | None = None) -> None:
        self.table, self._properties = table, properties
        self.values: dict[int, int] = {}
        self._next_id, self._random = 0, random.Random(1)
        for _ in range(appends):
            self.append(rows)

    def append(self, rows: int = 40) -> None:
        fresh = dict.fromkeys(self._new_ids(rows), 0)
        write_deltalake(
            self.table, self._rows(fresh), mode="append", partition_by=["part"], configuration=self._properties
        )
        self.values |= fresh

    def delete(self, spark: Spark | None = None) -> None:
        doomed = self._some_ids()
        predicate = f"id IN ({', '.join(map(str, doomed))})"
        if spark:
            spark.delete(self.table, predicate)
        else:
            DeltaTable(self.table).delete(predicate)
        for doomed_id in doomed:
            del self.values[doomed_id]

    def merge(self) -> None:
        changes = dict.fromkeys([*self._some_ids(), *self._new_ids(8)], self._random.randrange(1, 1 << 30))
        merger = DeltaTable(self.table).merge(self._rows(changes), "s.id = t.id", source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()
        self.values |= changes

    def confirm(self, *peers: Peer) -> None:
        snapshot = deltalog.snapshot(self.table)
        for peer in peers or (PyArrow(), DeltaRs()):
            found = Counter(peer.read(snapshot, [])[0].only(["id", "value"]).values)
            lost, extra = Counter(self.values.items()) - found, found - Counter(self.values.items())
            assert not lost, f"{peer.name}: {lost.total()} rows lost, such as {min(lost)}"
            assert not extra, f"{peer.name}: {extra.total()} rows doubled or brought back, such as {min(extra)}"

    def _new_ids(self, count: int) -> range:
        self._next_id += count
        return range(self._next_id - count, self._next_id)

    def _some_ids(self) -> list[int]:
        return self._random.sample(list(self.values), 12)

    def _rows(self, values: dict[int, int]) -> pa.Table:
        # Random padding gives the files some size, and so a rewrite some duration.
        padding = [self._random.randbytes(200) for _ in values]
        parts = [row_id % PARTITIONS for row_id in values]
        return pa.table({"id": list(values), "value": list(values.values()), "padding": padding, "part": parts})


def lost_a_race(error: Exception) -> bool:
    """Whether a peer's write failed because another commit came first."""
    return isinstance(error, DeltaError) and "concurrent" in str(error).lower() or "Concurrent" in type(error).__name__
