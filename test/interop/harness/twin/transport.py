"""How answers travel from a judge's process: as Arrow streams, which every release of pyarrow reads alike."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
Packed = bytes | str  # A table, or the text of an error.


def answer_each(answer: Callable[[T], pa.Table], questions: Iterable[T]) -> list[Packed]:
    answers: list[Packed] = []
    for question in questions:
        try:
            answers.append(_pack(answer(question)))
        except BaseException as error:  # A Rust panic is no Exception.
            answers.append(f"{type(error).__name__}: {error}")
    return answers


def unpack(stream: bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


def _pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())
