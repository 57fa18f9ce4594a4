"""Makes one delta-rs call and prints its seconds. Start-up is not counted, nor is opening the table, except by `open`.

usage: call_deltars.py open|optimize|checkpoint|vacuum PATH LOCATION

LOCATION is the same folder as delta-rs is to reach it: its path, or a URL.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from deltalake import DeltaTable, WriterProperties


def prepare(operation: str, path: Path, location: str) -> Callable[[], object]:
    if operation == "open":
        tables = [location] if (path / "_delta_log").exists() else [f"{location}/{t.name}" for t in sorted(path.iterdir())]
        return lambda: [DeltaTable(table).version() for table in tables]
    table = DeltaTable(location)
    calls: dict[str, Callable[[], object]] = {
        "optimize": lambda: table.optimize.compact(writer_properties=WriterProperties(compression="SNAPPY")),
        "checkpoint": table.create_checkpoint,
        "vacuum": lambda: table.vacuum(dry_run=False, full=True),
    }
    return calls[operation]


call = prepare(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
started = time.perf_counter()
call()
print(time.perf_counter() - started)
