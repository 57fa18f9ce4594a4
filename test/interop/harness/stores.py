"""Cloud stores on loopback. Each comes with explicit credentials and endpoints, so no client looks for any."""

import base64
import hashlib
import hmac
import os
import re
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from harness.environment import CACHE, CHECKOUT

SERVERS = CHECKOUT / "bin" / "stores"
AZURITE = CACHE / "azurite" / "node_modules" / ".bin" / "azurite-blob"
FAKE_GCS_SERVER = CACHE / "fake-gcs-server" / "fake-gcs-server"
ACCOUNT, KEY, BUCKET = "lake", base64.b64encode(b"made up for these tests").decode(), "bucket"
ONELAKE = f"abfss://{BUCKET}@onelake.dfs.fabric.microsoft.com/Shop.Lakehouse/Tables"


@dataclass(frozen=True)
class Store:
    url: str  # Of a folder for tables.
    variables: dict[str, str]
    flags: tuple[str, ...] = ()
    # How delta-rs reaches the same folder, if it can.
    peer_url: str | None = None
    peer_options: dict[str, str] = field(default_factory=dict)

    @property
    def environment(self) -> dict[str, str]:
        """Nothing of the developer's own accounts."""
        return {"PATH": os.defpath, "HOME": os.devnull, **self.variables}


@contextmanager
def running(*command: str | Path, after: str = "", **options: object) -> Iterator[str]:
    """Starts a server and gives the URL that it prints."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes, **options) as server:  # type: ignore[call-overload]
        try:
            said = ""
            for line in server.stdout:
                if found := re.search(after + r"(http://127\.0\.0\.1:\d+)", line):
                    yield found[1]
                    return
                said += line
            raise RuntimeError(f"{command[0]} did not start: {said}")
        finally:
            server.kill()


def azure(endpoint: str) -> Store:
    connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={endpoint}"
    options = {"account_name": ACCOUNT, "account_key": KEY, "allow_http": "true", "azure_endpoint": endpoint}
    return Store(f"az://{BUCKET}", {"AZURE_STORAGE_CONNECTION_STRING": connection}, (), f"az://{BUCKET}", options)


def account_sas(permissions: str = "rwdlac", expiry: str = "2099-01-01T00:00:00Z") -> str:
    fields = {"sp": permissions, "ss": "b", "srt": "sco", "st": "", "se": expiry, "sip": "", "spr": ""}
    fields |= {"sv": "2021-08-06", "ses": ""}
    signed = "\n".join([ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(KEY), signed.encode(), hashlib.sha256)).decode()
    return urlencode({name: value for name, value in fields.items() if value})


@contextmanager
def azurite(scratch: Path) -> Iterator[str]:
    """The endpoint of an account with one empty container."""
    flags = ["--blobHost", "127.0.0.1", "--blobPort", "0", "--inMemoryPersistence", "--disableTelemetry", "--silent"]
    environment = {"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with running(AZURITE, *flags, "--skipApiVersionCheck", after="listens on ", env=environment, cwd=scratch) as url:
        request(f"{url}/{ACCOUNT}/{BUCKET}?restype=container&{account_sas()}", "PUT")
        yield f"{url}/{ACCOUNT}"


@contextmanager
def onelake(azurite_endpoint: str, links: Path) -> Iterator[Store]:
    with running(SERVERS, "onelake", f"{azurite_endpoint}?{account_sas()}", links) as url:
        variables = {"LAKETUNE_ONELAKE_ENDPOINT": url, "LAKETUNE_TOKEN_COMMAND": "echo made-up-token"}
        behind = azure(azurite_endpoint)
        yield Store(ONELAKE, variables, (), f"{behind.url}/Shop.Lakehouse/Tables", behind.peer_options)


@contextmanager
def s3() -> Iterator[Store]:
    with running(SERVERS, "s3", BUCKET) as url:
        variables = {
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up-secret",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        options = variables | {"AWS_ALLOW_HTTP": "true"}
        yield Store(f"s3://{BUCKET}", variables, ("--s3-writers-are-safe",), f"s3://{BUCKET}", options)


@contextmanager
def gcs() -> Iterator[Store]:
    with running(SERVERS, "gcs", BUCKET) as url:
        yield Store(f"gs://{BUCKET}", {"STORAGE_EMULATOR_HOST": url})


def request(url: str, method: str = "GET", content: bytes | None = None, **headers: str) -> bytes:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, content, headers, method=method)) as response:
        return bytes(response.read())
