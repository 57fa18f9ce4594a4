"""Runs the binary as a user's script would."""

import json
import subprocess
from pathlib import Path
from typing import Any

from harness.environment import BINARY

FAILED = 1
REFUSED = 4
NO_RETENTION = ("--retain", "0h", "--unsafe-short-retention")


def start(*arguments: str | Path, **options: Any) -> subprocess.Popen[str]:
    return subprocess.Popen([BINARY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def run(*arguments: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *arguments], capture_output=True, text=True, timeout=300, check=False, **options)


def result(*arguments: str | Path) -> Any:
    """The JSON output of a command that must succeed."""
    done = run(*arguments, "--format", "json")
    assert done.returncode == 0, f"laketune {' '.join(map(str, arguments))}: exit {done.returncode}: {done.stderr}"
    return json.loads(done.stdout)
