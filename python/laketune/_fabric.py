"""Passes a Fabric notebook's identity and default lakehouse to the binary."""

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
TIMEOUT_SECONDS = 10


class Notebook:
    """Serves tokens to the binary's token command over a socket, since only the notebook's process can get them."""

    def __init__(self, utilities: Any, listener: socket.socket) -> None:
        self._utilities, self._listener = utilities, listener
        # The reason for each failed token request, by audience.
        self.failures: dict[str, str] = {}

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """Returns the environment variables to add for the binary. Those that the user has set take precedence."""
        found = {}
        context = self._utilities.runtime.context
        if lakehouse := context.get("defaultLakehouseId"):
            workspace = context.get("defaultLakehouseWorkspaceId") or context.get("currentWorkspaceId")
            found["LAKETUNE_DEFAULT_LAKEHOUSE"] = f"abfss://{workspace}@onelake.dfs.fabric.microsoft.com/{lakehouse}"
        # A configured service principal takes precedence over the notebook's identity.
        if not given.get("AZURE_CLIENT_SECRET") and not given.get("AZURE_CLIENT_CERTIFICATE_PATH"):
            ask = [sys.executable, "-I", "-S", str(ASK), self._listener.getsockname()]
            found["LAKETUNE_TOKEN_COMMAND"] = shlex.join(ask)
        return {name: value for name, value in found.items() if not given.get(name)}

    def answer(self) -> None:
        """Serves one request for a token, if one is waiting."""
        with suppress(OSError), self._listener.accept()[0] as connection:
            connection.settimeout(TIMEOUT_SECONDS)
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
    """Yields the current Fabric notebook, or None outside Fabric."""
    try:
        utilities = importlib.import_module("notebookutils")
        # The package of this name on PyPI is only a stub for editors, and its context is empty.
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
