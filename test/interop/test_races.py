"""Other writers change the table while laketune rewrites it. No row is lost, doubled or brought back."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event

import pytest

from harness import deltalog, laketune, maintenance
from harness.arrow import PyArrow
from harness.ledger import PARTITIONS, Ledger, lost_a_race

RIVALS = ["delta-rs-append", "delta-rs-delete", "delta-rs-merge", "Spark-delete", "laketune"]


class Race:
    def __init__(self, rival, request, table):
        self.rival = rival
        self.spark = request.getfixturevalue("spark") if rival == "Spark-delete" else None
        self.ledger = ledger = Ledger(table, appends=12, rows=4000)
        if self.spark:
            self.spark.session.sql(
                f"ALTER TABLE delta.`{table}` SET TBLPROPERTIES (delta.enableDeletionVectors = true)"
            )
        self.move = {
            "delta-rs-append": ledger.append,
            "delta-rs-delete": ledger.delete,
            "delta-rs-merge": ledger.merge,
            "Spark-delete": partial(ledger.delete, self.spark),
            "laketune": lambda: self.check_exit(laketune.start("optimize", table)),
        }[rival]

    def check_exit(self, process):
        """Appends never conflict with a rewrite. Other rivals may, and then the message must say so."""
        message = process.communicate(timeout=120)[1]
        if process.returncode:
            assert self.rival != "delta-rs-append", message
            assert process.returncode == laketune.FAILED, message
            assert "conflict" in message.lower() or "concurrent" in message.lower(), message

    def confirm(self):
        self.ledger.confirm(*([PyArrow(), self.spark] if self.spark else []))


@pytest.fixture(params=RIVALS)
def race(request, tmp_path):
    return Race(request.param, request, tmp_path / "table")


@contextmanager
def paused_optimize(race):
    """Stops laketune after it has read the table and begun to write, and before it has committed."""
    table = race.ledger.table
    for _ in range(20):
        version, known = deltalog.snapshot(table).version, data_files(table)
        process = laketune.start("optimize", table)
        while process.poll() is None and data_files(table) == known:
            pass
        process.send_signal(signal.SIGSTOP)
        if process.returncode is None:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        caught = process.returncode is None and deltalog.snapshot(table).version == version
        try:
            if caught:
                yield
        finally:
            process.send_signal(signal.SIGCONT)
        race.check_exit(process)
        if caught:
            return
        race.ledger.append(4000)
    pytest.fail("laketune always committed before it could be stopped")


def data_files(table):
    return [os.listdir(table / f"part={part}") for part in range(PARTITIONS)]


def test_rival_commits_during_a_rewrite(race):
    table = race.ledger.table
    with paused_optimize(race):
        before = deltalog.snapshot(table)
        race.move()
        assert deltalog.snapshot(table).version > before.version
    race.confirm()
    if race.rival == "delta-rs-append":
        assert len(deltalog.snapshot(table).files) <= 2 * PARTITIONS, "an append made the rewrite give up"
    maintenance.optimize(table)
    race.confirm()


def test_free_running(race):
    table, finished = race.ledger.table, Event()
    first_version = deltalog.snapshot(table).version + 1

    def maintain():
        while not finished.is_set():
            race.check_exit(laketune.start("optimize", table))
            laketune.result("checkpoint", table)
            laketune.result("vacuum", table)

    with ThreadPoolExecutor(1) as pool:
        maintainer, moves = pool.submit(maintain), 0
        try:
            for _ in range(3 if race.spark else 15):
                race.ledger.append()
                moves += attempt(race.move)
        finally:
            finished.set()
        maintainer.result()

    race.confirm()
    commits = (deltalog.commit_file(table, v) for v in range(first_version, deltalog.snapshot(table).version + 1))
    assert sum('"OPTIMIZE"' in commit.read_text() for commit in commits) > 1, "laketune took no part in the race"
    assert moves, "the rival took no part in the race"


def attempt(move):
    """Tries a write again when it loses, as its user would."""
    for _ in range(3):
        try:
            move()
        except Exception as error:
            if not lost_a_race(error):
                raise
        else:
            return True
    return False
