"""Runs badly set jobs on Spark, gives their logs to `laketune spark`, and runs them again as it advises."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from harness import laketune, session

SHUFFLE = "spark.sql.shuffle.partitions"
# Each job's query, the settings that it has throughout, and its bad ones.
JOBS: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    "Too many partitions, not adaptive": (
        "SELECT id % 100000 AS key, count(*) FROM range(2000000) GROUP BY key",
        {"spark.sql.adaptive.enabled": "false"},
        {SHUFFLE: "4000"},
    ),
    "One partition": (
        "SELECT sha2(sha2(string(id), 512), 512) FROM (SELECT * FROM range(5000000) DISTRIBUTE BY id)",
        {},
        {SHUFFLE: "1"},
    ),
    "No broadcast": (
        "SELECT * FROM range(30000000) a JOIN range(100000) b ON a.id % 100000 = b.id",
        {},
        {"spark.sql.autoBroadcastJoinThreshold": "-1"},
    ),
    "Tiny splits": ("SELECT sum(id) FROM parquet.`$file`", {}, {"spark.sql.files.maxPartitionBytes": "16k"}),
}


def run(query: str, settings: dict[str, str], logs: Path) -> float:
    """The median of three runs in one application, whose log is left in a folder."""
    logs.mkdir()
    spark = session.start(logs.parent, {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(logs)})
    for key, value in ({SHUFFLE: "200"} | settings).items():
        spark.conf.set(key, value)
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        spark.sql(query).write.format("noop").mode("overwrite").save()
        seconds.append(time.perf_counter() - started)
    spark.stop()
    return median(seconds)


def main() -> None:
    print("| Job | Advice | Seconds before | Seconds after | Target |\n| --- | --- | --: | --: | --- |")
    with TemporaryDirectory() as name:
        folder = Path(name)
        pq.write_table(pa.table({"id": range(3_000_000)}), folder / "rows.parquet", compression="none")
        for number, (job, (query, fixed, bad)) in enumerate(JOBS.items()):
            query, logs = query.replace("$file", str(folder / "rows.parquet")), folder / f"before-{number}"
            before = run(query, fixed | bad, logs)
            settings = laketune.result("spark", logs)["tuning"]["settings"]
            after = run(query, fixed | {s["key"]: s["advised"] for s in settings}, folder / f"after-{number}")
            changes = [
                f"`{s['key']}` {s['current']} to {s['advised']}" for s in settings if s["current"] != s["advised"]
            ]
            verdict = f"{before / after:.1f}x as fast: {'met' if changes and after < before else '**missed**'}"
            print(f"| {job} | {', '.join(changes) or 'none'} | {before:.1f} | {after:.1f} | {verdict} |", flush=True)


main()
