"""Runs the binary."""

import codecs
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from laketune import _fabric

BINARY = Path(__file__).with_name("bin") / ("laketune.exe" if sys.platform == "win32" else "laketune")
POLL_SECONDS = 0.05
STDERR_DELAY_SECONDS = 1

# Ctrl-C may or may not have reached the binary as well. A second one would kill it, which these signals do not.
if sys.platform == "win32":
    CREATION_FLAGS, STOP = subprocess.CREATE_NEW_PROCESS_GROUP, signal.CTRL_BREAK_EVENT
else:
    CREATION_FLAGS, STOP = 0, signal.SIGTERM


class Ended(NamedTuple):
    status: int
    output: str
    # All of stderr. It has been shown already, unless the run failed.
    messages: str
    interrupted: bool


def execute(arguments: Sequence[str], variables: Mapping[str, str], stdin: str = "") -> Ended:
    """Runs the binary and returns its outcome.

    It uses files instead of pipes, which could fill up while we fetch a token and lose text on an interrupt.
    """
    environment = {**os.environ, **variables}
    with (
        _fabric.notebook() as notebook,
        TemporaryDirectory(prefix="laketune-", ignore_cleanup_errors=True) as folder,
        TemporaryFile() as source,
        TemporaryFile() as output,
        open(log := Path(folder, "stderr"), "wb") as messages,
        open(log, "rb") as unshown,
    ):
        if notebook:
            environment |= notebook.variables(environment)
        source.write(stdin.encode())
        source.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def show_messages() -> None:
            if said := decoder.decode(unshown.read()):
                print(said, end="", file=sys.stderr, flush=True)

        def poll() -> None:
            # Show prompts such as a device code while running. The delay leaves a final error for the exception.
            if time.time() - log.stat().st_mtime > STDERR_DELAY_SECONDS:
                show_messages()
            if notebook:
                notebook.answer()

        streams = {"stdin": source, "stdout": output, "stderr": messages}
        process = subprocess.Popen([BINARY, *arguments], env=environment, creationflags=CREATION_FLAGS, **streams)  # type: ignore[call-overload]
        interrupted = _wait_for(process, poll)
        if process.returncode == 0:
            show_messages()
        said = [log.read_text("utf-8", "replace").strip(), *(notebook.failures.values() if notebook else ())]
        output.seek(0)
        return Ended(process.returncode, output.read().decode("utf-8", "replace"), "\n".join(said).strip(), interrupted)


def _wait_for(process: "subprocess.Popen[bytes]", poll: Callable[[], None]) -> bool:
    """Waits for the process and returns whether it was interrupted. One interrupt stops it cleanly; two kill it."""

    def wait() -> None:
        while True:
            try:
                process.wait(POLL_SECONDS)
                return
            except subprocess.TimeoutExpired:
                poll()

    try:
        wait()
        return False
    except BaseException as cause:
        try:
            process.send_signal(STOP)
        except (OSError, SystemError):  # Windows has no signals for a process without a console.
            process.kill()
        wait()  # Cancelling a job in Fabric can take a new token.
        if isinstance(cause, KeyboardInterrupt):
            return True
        raise
    finally:
        process.kill()
        process.wait()
