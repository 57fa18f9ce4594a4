"""Where things are: the binary, the public test data and the cache."""

import hashlib
import os
from pathlib import Path

HARNESS = Path(__file__).resolve().parent
CHECKOUT = HARNESS.parents[2]
BINARY = Path(os.environ.get("LAKETUNE_BINARY") or CHECKOUT / "bin" / "laketune")
CORPUS = Path(os.environ.get("LAKETUNE_SHARED") or CHECKOUT.parent / "shared") / "corpus"
CACHE = Path(
    os.environ.get("LAKETUNE_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "laketune"
)
PEERS = Path(os.environ.get("PEERS") or CACHE / "peers")


def cache_entry(kind: str, *inputs: bytes) -> Path:
    """A path in the cache that changes whenever the inputs or the peers' versions do."""
    key = hashlib.sha256((HARNESS.parent / "requirements.txt").read_bytes())
    for content in inputs:
        key.update(content)
    (CACHE / kind).mkdir(parents=True, exist_ok=True)
    return CACHE / kind / key.hexdigest()[:16]
