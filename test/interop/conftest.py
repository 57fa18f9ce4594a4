import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import install, session
from harness.environment import CORPUS
from harness.judges import Judges
from harness.spark import Spark

# Spark plans each query on one thread and a stream mostly waits, so several tables at a time fill the cores.
CONCURRENT_CASES = (os.cpu_count() or 1) + 1


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="every corpus table, every query for Spark, and more twins")
    parser.addoption("--no-spark", action="store_true", help="never start Spark; use what it left in the cache")
    parser.addoption("--twin-seeds", metavar="FIRST[-LAST]", help="the seeds of the twin test's tables")


def pytest_sessionstart(session):
    if os.environ.get("CI") and not CORPUS.exists():
        raise pytest.UsageError(f"the public test data is required in CI, and {CORPUS} is absent")


def pytest_report_header():
    return f"corpus: {CORPUS}{'' if CORPUS.exists() else ' is absent, so its tables are left out'}"


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("passed", []):
        for excuse in dict(report.user_properties).get("excuses", []):
            terminalreporter.line(f"EXCUSED {report.head_line}: {excuse}")


@pytest.fixture(scope="session")
def spark_session(pytestconfig, tmp_path_factory):
    """A function that gives the session, and starts it on first use."""
    scratch, starting = tmp_path_factory.mktemp("spark"), Lock()
    start = cache(lambda: session.start(scratch, session.TINY_QUERIES))

    def get():
        if pytestconfig.option.no_spark:
            pytest.skip("needs Spark")
        with starting:
            return start()

    return get


@pytest.fixture
def spark(spark_session):
    return Spark(spark_session())


@pytest.fixture(scope="session")
def judges(tmp_path_factory):
    """Every release of Spark and delta-rs, by name. Each starts on first use."""
    with Judges(tmp_path_factory.mktemp("judges")) as all_judges:
        yield all_judges


@pytest.fixture
def judge(request, judges):
    """The judge that a test names with `parametrize("judge", names, indirect=True)`."""
    chosen = judges[request.param]
    if chosen.is_spark and request.config.option.no_spark:
        pytest.skip("needs Spark")
    return chosen


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """The release for this machine."""
    return install.build_release(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def wheel(dist):
    return next(dist.glob("*.whl"))


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """A virtual environment that holds only the wheel, installed with no Go and no index."""
    return install.into_new_environment(tmp_path_factory.mktemp("installed"), "--no-index", wheel, env=install.BARE)


@pytest.fixture(scope="session")
def tiny_files(tmp_path_factory):
    """A function that makes a table in a folder, with one file for each id from 0 to 59."""
    model = tmp_path_factory.mktemp("tiny_files")
    for number in range(60):
        write_deltalake(model, pa.table({"id": [number], "unit price": [-number]}), mode="append")
    return lambda folder: shutil.copytree(model, folder)


@pytest.fixture(scope="module")
def concurrently(request):
    """Runs `work(**parameters)` for all selected cases of the calling test, several at a time.

    Each case then waits for its own outcome, so that selection and reporting work as usual.
    """
    pool, futures = ThreadPoolExecutor(CONCURRENT_CASES), {}

    def outcome(item, work):
        if item not in futures:
            for case in request.session.items:
                if case.function is item.function:
                    futures[case] = pool.submit(work, **case.callspec.params)
        return futures[item].result()

    yield outcome
    pool.shutdown(cancel_futures=True)
