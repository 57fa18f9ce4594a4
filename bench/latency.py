"""Serves a benchmark's tables as an Azure container in which every request takes 30 ms longer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import stores
from harness.store_files import request

MEDIUM = "30ms"


@dataclass(frozen=True)
class SlowStore:
    endpoint: str

    def url(self, table: Path) -> str:
        return f"az://{table.parent.name}/{table.name}"

    @property
    def environment(self) -> dict[str, str]:
        """Variables that laketune and delta-rs both read."""
        return {
            "AZURE_STORAGE_ACCOUNT_NAME": stores.ACCOUNT,
            "AZURE_STORAGE_ACCOUNT_KEY": stores.KEY,
            "AZURE_STORAGE_ENDPOINT": self.endpoint,
            "AZURE_ALLOW_HTTP": "true",
        }

    def requests(self) -> int:
        """How many there have been since the last call."""
        return int(request(f"{self.endpoint}/requests"))


@contextmanager
def serving(folder: Path) -> Iterator[SlowStore]:
    """Each folder in the given one is a container."""
    with stores.running(stores.SERVERS, "slow", folder, MEDIUM) as endpoint:
        yield SlowStore(endpoint)
