"""Lends the binary a Fabric notebook's identity and default lakehouse."""

import importlib
import os
import shlex
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ASK = Path(__file__).with_name("_ask_token.py")
AUDIENCES = ("storage", "pbi")
PATIENCE_SECONDS = 10


class Notebook:
    """Only the notebook's own process can get tokens, so the binary's token command asks it through a socket."""

    def __init__(self, utilities: Any, listener: socket.socket) -> None:
        self._utilities, self._listener = utilities, listener
        # Why a token was not given, by its audience.
        self.failures: dict[str, str] = {}

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """What the binary needs beside the variables given, which are the user's and win."""
        found = {}
        context = self._utilities.runtime.context
        if lakehouse := context.get("defaultLakehouseId"):
            workspace = context.get("defaultLakehouseWorkspaceId") or context.get("currentWorkspaceId")
            found["LAKETUNE_DEFAULT_LAKEHOUSE"] = f"abfss://{workspace}@onelake.dfs.fabric.microsoft.com/{lakehouse}"
        # Whoever has set up a service principal does not want the work done as the notebook's owner.
        if not given.get("AZURE_CLIENT_SECRET") and not given.get("AZURE_CLIENT_CERTIFICATE_PATH"):
            ask = [sys.executable, "-I", "-S", str(ASK), self._listener.getsockname()]
            found["LAKETUNE_TOKEN_COMMAND"] = shlex.join(ask)
        return {name: value for name, value in found.items() if not given.get(name)}

    def answer(self) -> None:
        """Serves one request for a token, if one is waiting."""
        with suppress(OSError), self._listener.accept()[0] as connection:
            connection.settimeout(PATIENCE_SECONDS)
            with connection.makefile(encoding="ascii") as request:
                audience = request.readline().strip()
            if audience in AUDIENCES:
                connection.sendall(self._token(audience).encode())

    def _token(self, audience: str) -> str:
        try:
            token = str(self._utilities.credentials.getToken(audience) or "")
        except Exception as error:  # The binary decides whether it can do without.
            self.failures[audience] = f'notebookutils.credentials.getToken("{audience}") failed: {error}'
            return ""
        self.failures.pop(audience, None)
        return token


@contextmanager
def notebook() -> Iterator[Notebook | None]:
    """Gives None outside Fabric."""
    try:
        utilities = importlib.import_module("notebookutils")
        # The package of this name on PyPI only serves editors, and its context is empty.
        inside = os.name == "posix" and bool(utilities.runtime.context.get("currentWorkspaceId"))
    except (ImportError, AttributeError):
        inside = False
    if not inside:
        yield None
        return
    # The folder is for this user alone. A Spark container's own temporary folder can be too deep for a socket's name.
    with TemporaryDirectory(prefix="laketune-", dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/tokens")
        listener.listen()
        listener.setblocking(False)
        yield Notebook(utilities, listener)
