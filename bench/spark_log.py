"""Times `laketune spark` on an event log of 1 GB, beside Spark's own replay of it."""

import json
import re
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from bench.cases import MB
from bench.measure import _launch
from harness import session
from harness.environment import BINARY, cache_entry

SIZE, LEAST_RATE, MOST_MEMORY = 1000 * MB, 300 * MB, 200 * MB
IDS = re.compile(
    r'(?:"(?:Stage ID|Job ID|executionId|rootExecutionId)":|"spark.sql.execution.id":"|"Stage IDs":\[)(\d+(?:,\d+)*)'
    r'|(?: Time|"time)":(1\d{12})\b'
)


def seed(folder: Path) -> list[str]:
    """The log of some joins and aggregations, in stages of up to 200 tasks."""
    logging = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(folder), "spark.eventLog.compress": "false"}
    spark = session.start(folder, logging | {"spark.sql.shuffle.partitions": "200"})
    for tasks in (8, 50, 200):
        rows = spark.range(0, 100_000, 1, tasks).selectExpr("id", "id % 1000 AS key")
        rows.join(rows.groupBy("key").count(), "key").write.format("noop").mode("overwrite").save()
    spark.stop()
    return next(folder.glob("*/events_*")).read_text().splitlines(keepends=True)


def build(log: Path) -> None:
    """Repeats a real run's queries, with new ids and later times."""
    with TemporaryDirectory() as folder:
        lines = seed(Path(folder))
    first = next(i for i, line in enumerate(lines) if "SQLExecutionStart" in line)
    head, body = "".join(lines[:first]), "".join(lines[first:-1])

    # Each piece is a text, a number after it, and whether that is a time.
    pieces, at = [], 0
    for match in IDS.finditer(body):
        for number in re.compile(r"\d+").finditer(body, *match.span(1 if match[1] else 2)):
            pieces.append((body[at : number.start()], int(number[0]), not match[1]))
            at = number.end()
    times = [number for _, number, is_time in pieces if is_time]
    span, copies = max(times) - min(times), SIZE // len(body) + 1
    with (staged := log.with_suffix(".part")).open("w") as out:
        out.write(head)
        for copy in range(copies):
            out.write("".join([f"{text}{n + copy * (span if is_time else 100)}" for text, n, is_time in pieces]))
            out.write(body[at:])
        out.write(json.dumps({"Event": "SparkListenerApplicationEnd", "Timestamp": min(times) + copies * span}))
    staged.rename(log)


def replay(log: Path, scratch: Path) -> float:
    """Spark only parses the events here. Its history server also builds a store from them."""
    jvm: Any = session.start(scratch, {"spark.eventLog.enabled": "false"})._jvm
    bus = jvm.org.apache.spark.scheduler.ReplayListenerBus
    started = time.perf_counter()
    assert bus().replay(jvm.java.io.FileInputStream(str(log)), log.name, False, bus.SELECT_ALL_FILTER())
    return time.perf_counter() - started


def main() -> None:
    log = cache_entry("event-log", str(SIZE).encode())
    if not log.exists():
        build(log)
    size = log.stat().st_size

    def row(what: str, reader: str, seconds: float, memory: str = "", verdicts: str = "") -> None:
        print(f"| {what} | {reader} | {seconds:.2f} | {size / seconds / MB:.0f} | {memory} | {verdicts} |", flush=True)

    print("| Event log | Run by | Seconds | MB/s | Peak MB | Targets |\n| --- | --- | --: | --: | --: | --- |")
    with TemporaryDirectory() as folder:
        packed = Path(folder) / "log.zstd"
        with pa.output_stream(str(packed), compression="zstd") as out:
            out.upload(log.open("rb"))
        for form, file in (("plain", log), ("zstd", packed)):
            runs = [_launch(None, BINARY, "spark", file, "--format", "json") for _ in range(5)]
            (application,) = json.loads(runs[0][0])["applications"]
            assert not application["partial"], application["notes"]
            seconds, memory = median(run.seconds for _, run in runs), max(run.memory or 0 for _, run in runs)
            targets = {
                f"{LEAST_RATE // MB} MB/s": size / seconds >= LEAST_RATE,
                f"under {MOST_MEMORY // MB} MB": memory < MOST_MEMORY,
            }
            verdicts = "; ".join(f"{text}: {'met' if met else '**missed**'}" for text, met in targets.items())
            what = f"{size // MB:,} MB, {application['totals']['tasks']:,} tasks, {form}"
            row(what, "`laketune spark`", seconds, f"{memory / MB:.0f}", verdicts)
        row(f"{size // MB:,} MB, plain", "Spark's replay, parsing only", replay(log, Path(folder)))


if __name__ == "__main__":
    main()
