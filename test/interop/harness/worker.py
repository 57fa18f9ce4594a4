"""The process behind a `judges.Judge`. It runs in that judge's environment, where only the peer is installed."""

import os
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


def serve(connection: Connection, leading: list[Any]) -> None:
    """Answers each call with (result, None) or (None, the error's text), until the other end closes."""
    while True:
        try:
            module, name, source, arguments, options = connection.recv()
        except EOFError:
            return
        try:
            function = _function(module, name, source)
            connection.send((function(*leading, *arguments, **options), None))
        except BaseException:  # A Rust panic is no Exception.
            connection.send((None, traceback.format_exc()))


def spark_sql(spark: Any, statement: str) -> list[tuple[Any, ...]]:
    return [_plain(row) for row in spark.sql(statement).collect()]


def _plain(value: Any) -> Any:
    """Returns the value with its Rows as tuples, since a Row of one Spark need not unpickle in another."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value


def _function(module: str, name: str, source: str | None) -> Callable[..., Any]:
    scope: dict[str, Any] = {}
    if source is None:
        scope = vars(import_module(module))
    else:
        exec(compile(source, module, "exec"), scope)
    function: Callable[..., Any] = scope[name]
    return function


def main(engine: str, descriptor: str, scratch: str) -> None:
    leading = []
    if engine == "spark":
        session = import_module("harness.session")
        leading.append(session.start(Path(scratch), session.TINY_QUERIES | {"spark.driver.memory": "2g"}))
    serve(Connection(int(descriptor)), leading)
    os._exit(0)  # Some releases of deltalake hang on a normal exit. Spark's JVM ends with its parent.


if __name__ == "__main__":
    main(*sys.argv[1:])
