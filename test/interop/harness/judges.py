"""Every release of Spark and delta-rs that judges laketune, each in a long-lived process of its own."""

import inspect
import os
import subprocess
import textwrap
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any

from harness import worker
from harness.environment import HARNESS, PEERS

# The folder of each judge's virtual environment, under PEERS.
ENVIRONMENTS = {
    "spark-4.1": "venv",
    "spark-3.5": "spark-3.5",
    "deltalake-current": "venv",
    "deltalake-1.2.1": "deltalake-1.2.1",
    "deltalake-0.18.2": "deltalake-0.18.2",
}
SPARKS = tuple(name for name in ENVIRONMENTS if name.startswith("spark"))
DELTALAKES = tuple(name for name in ENVIRONMENTS if name.startswith("deltalake"))
CALL_TIMEOUT_SECONDS = 900


class PeerError(Exception):
    """A call raised an exception in the judge. The message is its traceback."""


class WorkerError(Exception):
    """The judge's process is not installed, ended or hung. The next call starts another."""


class Judge:
    """One release of a peer. Its process starts with the first call, and takes one call at a time."""

    def __init__(self, name: str, scratch: Path) -> None:
        self.name = name
        self.is_spark = name in SPARKS
        self._scratch = scratch / name
        self._log = self._scratch / "output.log"
        self._lock = Lock()
        self._worker: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """Returns the function's result in the judge. Spark passes its session as the first argument.

        A function of the harness is imported there. Any other is sent as source text, so it must import what it uses
        in its own body. Arguments and results are pickled: keep to the types of the standard library.
        """
        imported = function.__module__.startswith("harness.")
        source = None if imported else textwrap.dedent(inspect.getsource(function))
        with self._lock:
            result, error = self._exchange((function.__module__, function.__name__, source, arguments, options))
        if error is not None:
            raise PeerError(f"{self.name}: {error}")
        return result

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        """Returns the rows of a statement. Only for Spark."""
        rows: list[tuple[Any, ...]] = self.call(worker.spark_sql, statement)
        return rows

    def stop(self) -> None:
        if self._worker is not None:
            process, connection = self._worker
            self._worker = None
            connection.close()
            process.kill()
            process.wait()

    def _exchange(self, request: Any) -> Any:
        if self._worker is None:
            self._worker = self._start()
        _, connection = self._worker
        try:
            connection.send(request)
            if not connection.poll(CALL_TIMEOUT_SECONDS):
                raise TimeoutError
            return connection.recv()
        except (EOFError, OSError) as error:
            self.stop()
            output = self._log.read_text(errors="replace")[-2000:]
            raise WorkerError(f"{self.name} did not answer ({error!r}). Its last output:\n{output}") from None

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        python = PEERS / ENVIRONMENTS[self.name] / "bin" / "python"
        if not python.exists():
            raise WorkerError(f"{self.name} is not installed at {python}: run `make peers older-peers`")
        self._scratch.mkdir(parents=True, exist_ok=True)
        ours, theirs = Pipe()
        engine = "spark" if self.is_spark else "deltalake"
        with theirs, self._log.open("ab") as log:
            process = subprocess.Popen(
                [python, "-m", "harness.worker", engine, str(theirs.fileno()), self._scratch],
                cwd=self._scratch,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return process, ours


class Judges(dict[str, Judge]):
    """All the judges by name. Leaving a `with` block stops those that were started."""

    def __init__(self, scratch: Path) -> None:
        super().__init__({name: Judge(name, scratch) for name in ENVIRONMENTS})

    def __enter__(self) -> "Judges":
        return self

    def __exit__(self, *_: object) -> None:
        for judge in self.values():
            judge.stop()


def _environment() -> dict[str, str]:
    """A JVM takes the encoding of file names from the locale, and pyspark converts timestamps in the local zone."""
    return dict(os.environ, PYTHONPATH=str(HARNESS.parent), LC_ALL="C.UTF-8", TZ="UTC")
