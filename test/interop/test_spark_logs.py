"""`spark` and `check --workload` on the event logs of a real Spark: planted faults, and clean twins."""

import datetime
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from playwright.sync_api import expect

from harness import laketune
from test_page import HOSTILE, browser  # noqa: F401

# The jobs take seconds, so faults count from less than the default.
SENSITIVE = ("--min-saving", "0.2s")
QUICK = {"skew", "many-partitions", "exception", "driver-memory", "small-scan", "workload"}
FAULTS = {
    "skew": ("task-skew", {"kind": "shuffle"}),
    "many-partitions": ("shuffle-partitions", {"kind": "too many", "partitions": 600, "advised_partitions": 4}),
    "few-partitions": ("shuffle-partitions", {"kind": "too few", "partitions": 1}),
    "spill": ("spill", {}),
    "cross": ("cross-join", {"pairs": 12000**2}),
    "missed-broadcast": ("broadcast", {"kind": "missed"}),
    "big-broadcast": ("broadcast", {"kind": "too big"}),
    "exception": ("task-failures", {"cause": "org.apache.spark.SparkRuntimeException"}),
    "executor-memory": ("out-of-memory", {"where": "executor"}),
    "driver-memory": ("out-of-memory", {"where": "driver"}),
    "container-memory": ("out-of-memory", {"where": "container"}),
    "garbage": ("gc-pressure", {}),
    "small-scan": ("small-file-scan", {"files": 150}),
    "tiny-splits": ("scan-partitions", {"kind": "too many", "files": 1}),
    "small-write": ("small-file-write", {"files": 150}),
    "idle": ("idle-executors", {}),
    "driver": ("driver-bound", {}),
    "lag": ("stream-lag", {}),
    "state": ("stream-state", {}),
}


def write_inputs(folder):
    for name, files, rows in (("many", 150, 10), ("few", 2, 750), ("large", 1, 1_000_000)):
        (folder / name).mkdir()
        for number in range(files):
            pq.write_table(pa.table({"id": range(rows)}), folder / name / f"{number}.parquet", compression="none")
    for number in range(10):
        for name, customers in (
            ("scattered", range(number, 1000, 10)),
            ("sorted", range(100 * number, 100 * number + 100)),
        ):
            rows = pa.table({"customer": customers, "day": [datetime.date(2026, 1, 1)] * 100})
            write_deltalake(folder / name, rows, mode="append")


@pytest.fixture(scope="module")
def runs(request, pytestconfig, tmp_path_factory):
    """A function that gives the log of a scenario or of its twin. Spark runs once, for the selected tests."""
    if pytestconfig.option.no_spark:
        pytest.skip("needs Spark")
    selected = [item.callspec.params["name"] for item in request.session.items if "runs" in item.fixturenames]
    names = [name for name in dict.fromkeys(selected) if pytestconfig.option.full or name in QUICK]
    folder = tmp_path_factory.mktemp("runs")
    write_inputs(folder)
    subprocess.run(
        [sys.executable, Path(__file__).with_name("spark_runs.py"), folder, *names], check=True, timeout=1800
    )

    def log(name, faulty):
        if name not in names:
            pytest.skip("needs --full")
        return folder / "logs" / f"{name}-{faulty}"

    return log


def findings(log, *flags):
    (application,) = laketune.result("spark", log, *flags)["applications"]
    assert not application["partial"], application["notes"]
    return application["findings"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_and_its_twin_is_quiet(runs, name):
    check, evidence = FAULTS[name]
    found = findings(runs(name, True), *SENSITIVE)
    assert any(f["check"] == check and f["evidence"].items() >= evidence.items() for f in found), found
    assert check not in [f["check"] for f in findings(runs(name, False), *SENSITIVE)]
    # A cold JVM on a busy machine really does keep the driver at work for seconds.
    assert [f for f in findings(runs(name, False)) if f["check"] != "driver-bound"] == []


@pytest.mark.parametrize("name", ["exception"])
def test_values_stay_out_of_the_report(runs, name):
    assert "private-" not in laketune.run("spark", runs(name, True), "--format", "json").stdout


@pytest.mark.parametrize("name", ["workload"])
def test_queries_give_the_columns_to_cluster_by(runs, name):
    lake = runs(name, True).parents[1]
    arguments = (
        lake / "scattered",
        lake / "sorted",
        "--target-size",
        "1KB",
        "--workload",
        runs(name, True),
        runs(name, False),
    )
    tables = {table["name"]: table for table in laketune.result("check", *arguments)["tables"]}
    for table, share, advice in (("scattered", 1, ["customer"]), ("sorted", 0.1, [])):
        workload = tables[table]["workload"]
        assert (workload["queries"], workload["cluster_by"]) == (3, advice)
        assert workload["files_read_share"] == pytest.approx(share)
        assert [(c["column"], c["queries"], c["wrapped_queries"]) for c in workload["columns"]] == [
            ("customer", 3, 0),
            ("day", 0, 3),
        ]
        assert ("poor-clustering" in [f["check"] for f in tables[table]["findings"]]) == bool(advice)


@pytest.mark.parametrize("name", ["skew"])
@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_the_page_has_a_timeline_and_distributions(runs, name, width, scheme, browser, tmp_path):  # noqa: F811
    (part,) = runs(name, True).glob("*/events_*")
    text = pa.input_stream(part, compression="zstd").read().decode()
    log, file = tmp_path / "events", tmp_path / "spark.html"
    log.write_text(text.replace('"Stage Name":"', '"Stage Name":"' + HOSTILE.replace('"', '\\"')))
    file.write_text(laketune.run("spark", log, *SENSITIVE, "--format", "html").stdout)
    page, surprises = browser.new_page(offline=True, viewport={"width": width, "height": 800}, color_scheme=scheme), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: surprises.append(happening))
    page.goto(file.as_uri())
    page.screenshot(path=file.with_suffix(".png"), full_page=True)
    expect(page.locator(".timeline rect")).to_have_count(2)
    expect(page.locator(".stages .spread")).to_have_count(2)
    expect(page.locator(".stages tbody")).to_contain_text(HOSTILE)
    expect(page.locator(".finding:not(.symptom) h3").filter(has_text="task-skew")).to_be_visible()
    assert page.locator("html").evaluate("root => root.scrollWidth") <= width
    assert (page.locator("img").count(), surprises) == (0, [])
