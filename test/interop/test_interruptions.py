"""Killed at any moment or out of disk space, laketune leaves the same rows, and a later run finishes the job."""

import copy
import random
import resource
import shutil
import signal
import time

import pytest

from harness import deltalog, laketune, maintenance
from harness.ledger import PARTITIONS, Ledger

KILLS = 12
COMMANDS = {
    "optimize": ("optimize",),
    "checkpoint": ("checkpoint", "--clean-log"),
    "vacuum": ("vacuum", *laketune.NO_RETENTION),
}


@pytest.fixture(scope="module")
def fragmented(tmp_path_factory):
    return Ledger(tmp_path_factory.mktemp("fragmented") / "table", appends=62, rows=300)


@pytest.fixture(scope="module")
def compacted(fragmented, tmp_path_factory):
    """Has expired files and commits to delete, and no checkpoint yet."""
    ledger = duplicate(fragmented, tmp_path_factory.mktemp("compacted") / "table")
    maintenance.optimize(ledger.table)
    deltalog.backdate(ledger.table)
    return ledger


def duplicate(ledger, table):
    other = copy.deepcopy(ledger)
    other.table = shutil.copytree(ledger.table, table)
    return other


@pytest.mark.parametrize("name", COMMANDS)
def test_killed_at_random_moments(name, request, tmp_path):
    original = request.getfixturevalue("fragmented" if name == "optimize" else "compacted")
    command, rehearsal = COMMANDS[name], duplicate(original, tmp_path / "rehearsal")
    started = time.monotonic()
    laketune.result(*command, rehearsal.table)
    duration, moments, kills = time.monotonic() - started, random.Random(name), 0

    for attempt in range(KILLS * 10):
        ledger = duplicate(original, tmp_path / str(attempt))
        process = laketune.start(*command, ledger.table)
        time.sleep(moments.uniform(0, duration))
        process.kill()
        process.communicate()
        if process.returncode == -signal.SIGKILL:
            ledger.confirm()
            laketune.result(*command, ledger.table)
            ledger.confirm()
            assert len(deltalog.snapshot(ledger.table).files) == PARTITIONS
            kills += 1
        else:
            duration *= 0.8  # The rehearsal was slower than this run.
        shutil.rmtree(ledger.table)
        if kills == KILLS:
            return
    pytest.fail(f"only {kills} kills landed")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda ending: ending.name)
def test_asked_to_stop_it_leaves_no_stray_file(ending, fragmented, tmp_path):
    def data_files(table):
        return {file.relative_to(table).as_posix() for file in table.glob("part=*/*")}

    for attempt in range(KILLS):
        ledger = duplicate(fragmented, tmp_path / str(attempt))
        before = data_files(ledger.table)
        process = laketune.start("optimize", ledger.table, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL))
        while process.poll() is None and data_files(ledger.table) == before:
            pass
        process.send_signal(ending)
        process.communicate()
        ledger.confirm()
        assert data_files(ledger.table) - before <= {
            add["path"] for add in deltalog.snapshot(ledger.table).files.values()
        }
        if process.returncode == laketune.FAILED:
            return
    pytest.fail("no signal was answered in time")


def run_with_file_size_limit(limit, *arguments):
    """A write past the limit fails partway, as on a full disk."""
    return laketune.run(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))


@pytest.mark.parametrize(
    ("name", "limit"), [("optimize", 0), ("optimize", 300_000), ("checkpoint", 0), ("checkpoint", 2000), ("vacuum", 50)]
)
def test_full_disk(name, limit, request, tmp_path):
    ledger = duplicate(request.getfixturevalue("fragmented" if name == "optimize" else "compacted"), tmp_path / "table")
    assert_fails_cleanly(ledger, limit, COMMANDS[name])


def test_disk_fills_during_the_commit(tmp_path):
    """The data files fit under the limit, but the commit that removes their many inputs does not."""
    ledger = Ledger(tmp_path / "table", appends=40, rows=1)
    rehearsal = duplicate(ledger, tmp_path / "rehearsal")
    laketune.result("optimize", rehearsal.table)
    done = deltalog.snapshot(rehearsal.table)
    limit = max(add["size"] for add in done.files.values()) + 100
    assert deltalog.commit_file(done.table, done.version).stat().st_size > limit
    assert_fails_cleanly(ledger, limit, ("optimize",))


def assert_fails_cleanly(ledger, limit, command):
    before = deltalog.contents(ledger.table)
    done = run_with_file_size_limit(limit, *command, ledger.table)
    assert done.returncode == laketune.FAILED, done.stderr
    assert "too large" in done.stderr
    assert deltalog.contents(ledger.table).keys() == before.keys(), "a failed run left files behind or deleted some"
    ledger.confirm()
    laketune.result(*command, ledger.table)
    ledger.confirm()
