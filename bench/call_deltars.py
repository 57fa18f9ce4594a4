"""Makes one delta-rs call and prints its seconds. Start-up is not counted, nor is opening the table, except by `open`.

usage: call_deltars.py open|optimize|zorder|checkpoint|vacuum PATH LOCATION [FILE_BYTES COLUMN...]

LOCATION is the same folder as delta-rs is to reach it: its path, or a URL.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from deltalake import DeltaTable, WriterProperties


def prepare(operation: str, path: Path, location: str, sorting: list[str]) -> Callable[[], object]:
    if operation == "open":
        tables = (
            [location] if (path / "_delta_log").exists() else [f"{location}/{t.name}" for t in sorted(path.iterdir())]
        )
        return lambda: [DeltaTable(table).version() for table in tables]
    table, snappy = DeltaTable(location), WriterProperties(compression="SNAPPY")
    calls: dict[str, Callable[[], object]] = {
        "optimize": lambda: table.optimize.compact(writer_properties=snappy),
        "zorder": lambda: table.optimize.z_order(sorting[1:], target_size=int(sorting[0]), writer_properties=snappy),
        "checkpoint": table.create_checkpoint,
        "vacuum": lambda: table.vacuum(dry_run=False, full=True),
    }
    return calls[operation]


call = prepare(sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
started = time.perf_counter()
call()
print(time.perf_counter() - started)
