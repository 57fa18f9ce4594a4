"""What every judge can do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from harness.deltalog import Snapshot
from harness.queries import Query
from harness.rows import Rows


class UnreadableError(Exception):
    """A peer failed to read a table."""


class Peer(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, snapshot: Snapshot, queries: list[Query]) -> list[Rows]:
        """All rows, then the answer to each query. Columns that the peer cannot give are left out."""


@contextmanager
def reading() -> Iterator[None]:
    """Turns any failure of a peer into UnreadableError. A Rust panic is no Exception."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        causes = re.findall(r"^Caused by: (.*)", str(error), re.MULTILINE)
        raise UnreadableError(causes[-1] if causes else " ".join(str(error).split())[:1000]) from None
