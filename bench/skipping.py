"""How well a sorted table's files can be skipped, by the statistics in its log."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import pyarrow.parquet as pq

from bench import workloads
from harness import deltalog

FILTERS = 2000


@dataclass(frozen=True)
class Skipping:
    files: int
    # By column, the mean share of the bytes that a filter for the value in a random row must read.
    read: dict[str, float]


def measure(table: Path, workload: str, columns: tuple[str, ...]) -> Skipping:
    adds = deltalog.snapshot(table).files.values()
    files = [(json.loads(add["stats"]), add["size"]) for add in adds]
    rows = pq.read_table(min(workloads.path(workload).glob("*.parquet")), columns=list(columns))
    sample = rows.take(list(range(0, len(rows), len(rows) // FILTERS)))
    total = sum(size for _, size in files)

    def share(column: str, value: object) -> float:
        spelled = value if isinstance(value, int) else str(value)  # The log's dates are in ISO form.
        read = (size for stats, size in files if stats["minValues"][column] <= spelled <= stats["maxValues"][column])
        return float(sum(read) / total)

    return Skipping(len(files), {name: mean(share(name, v) for v in sample[name].to_pylist()) for name in columns})
