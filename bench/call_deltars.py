"""Makes one delta-rs call and prints its seconds. Start-up is not counted, nor is opening the table, except by `open`.

usage: call_deltars.py open|optimize|checkpoint|vacuum PATH
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from deltalake import DeltaTable, WriterProperties


def prepare(operation: str, path: Path) -> Callable[[], object]:
    if operation == "open":
        tables = [path] if (path / "_delta_log").exists() else sorted(path.iterdir())
        return lambda: [DeltaTable(table).version() for table in tables]
    table = DeltaTable(path)
    calls: dict[str, Callable[[], object]] = {
        "optimize": lambda: table.optimize.compact(writer_properties=WriterProperties(compression="SNAPPY")),
        "checkpoint": table.create_checkpoint,
        "vacuum": lambda: table.vacuum(dry_run=False, full=True),
    }
    return calls[operation]


call = prepare(sys.argv[1], Path(sys.argv[2]))
started = time.perf_counter()
call()
print(time.perf_counter() - started)
