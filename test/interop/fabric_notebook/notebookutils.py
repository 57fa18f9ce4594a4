"""Stands in for the little that laketune uses of Fabric's notebookutils."""

import base64
import json
import os
import time
from types import SimpleNamespace

# The lives of the next storage tokens, in seconds. The rest last an hour.
lives = []
refused = set()


def _get_token(audience):
    if audience in refused:
        raise RuntimeError("the session has ended")
    if audience == "pbi":
        return "made-up.for.api.fabric.microsoft.com"
    assert audience == "storage"
    claims = {"aud": "https://storage.azure.com", "exp": int(time.time()) + (lives.pop(0) if lives else 3600)}
    return "made-up." + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=") + ".signature"


credentials = SimpleNamespace(getToken=_get_token)
runtime = SimpleNamespace(context=json.loads(os.environ["NOTEBOOK_CONTEXT"]))
