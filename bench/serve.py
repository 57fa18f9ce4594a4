"""Times the runs of `laketune serve` over 10,000 tables: the first, which checks all, and those that find no change."""

from datetime import datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from bench import workloads
from bench.cases import MB
from harness.service import serving

REPEATS = 5
# Asking more often would take the service's time.
PAUSE_SECONDS = 1


def seconds(run: Any) -> float:
    return (datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["started_at"])).total_seconds()


def main() -> None:
    policy = {"targets": [workloads.path("estate")], "schedule": "0 0 29 2 *"}
    tables = workloads.ESTATE_TABLES
    print("| Run of `laketune serve` | Seconds | Peak MB | State MB |\n| --- | --: | --: | --: |")
    with TemporaryDirectory() as name:
        folder = Path(name)

        def row(what: str, runs: list[Any], peak: int) -> None:
            state = sum(file.stat().st_size for file in folder.glob("laketune.db*"))
            print(f"| {what} | {median(map(seconds, runs)):.2f} | {peak / MB:.0f} | {state / MB:.1f} |", flush=True)

        with serving(folder, policy) as service:
            first = service.last_run(PAUSE_SECONDS)
            assert (first["tables_checked"], first["status"]) == (tables, "done")
            row(f"{tables:,} new tables", [first], service.memory("VmHWM"))
        with serving(folder, policy) as service:
            service.last_run(PAUSE_SECONDS)
            runs = [service.run(PAUSE_SECONDS) for _ in range(REPEATS)]
            assert all(run["tables_unchanged"] == tables for run in runs)
            row(f"{tables:,} unchanged tables", runs, service.memory("VmHWM"))


if __name__ == "__main__":
    main()
