"""Each judge is the release that its name says, and its failures reach the test."""

import pytest

from harness import judges as judges_module
from harness.judges import DELTALAKES, SPARKS, Judge, PeerError, WorkerError


def deltalake_version():
    import deltalake

    return deltalake.__version__


@pytest.mark.parametrize("judge", DELTALAKES, indirect=True)
def test_deltalake_release(judge):
    expected = judge.name.removeprefix("deltalake-").replace("current", deltalake_version())
    assert judge.call(deltalake_version) == expected


@pytest.mark.parametrize("judge", SPARKS, indirect=True)
def test_spark_release(judge):
    [(version,)] = judge.sql("SELECT version()")
    assert version.startswith(judge.name.removeprefix("spark-") + ".")


def test_a_judge_survives_an_error_and_a_crash(tmp_path):
    def divide(a, b):
        return a / b

    def crash():
        import os

        os._exit(1)

    judge = Judge("deltalake-0.18.2", tmp_path)
    with pytest.raises(PeerError, match="ZeroDivisionError"):
        judge.call(divide, 1, b=0)
    with pytest.raises(WorkerError):
        judge.call(crash)
    assert judge.call(divide, 6, b=3) == 2
    judge.stop()


def test_a_missing_judge_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(judges_module, "PEERS", tmp_path)
    with pytest.raises(WorkerError, match="not installed"):
        Judge("spark-3.5", tmp_path).sql("SELECT 1")
