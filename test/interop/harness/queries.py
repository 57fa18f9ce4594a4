"""Filtered queries chosen from the data, so that a wrong statistic makes a reader skip a row that it must return."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from harness.rows import Leaf, Rows, kind

COMPARABLE = {"boolean", "byte", "short", "integer", "long", "float", "double", "decimal"}
COMPARABLE |= {"string", "binary", "date", "timestamp", "timestamp_ntz"}
INDEXED_COLUMNS = 32  # How many get statistics by default.
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Condition:
    """Compares the column at `path` with `value`. None stands for IS NULL, or with "<>" for IS NOT NULL."""

    path: tuple[str, ...]
    type: str
    value: Any
    comparison: str = "="

    def holds(self, value: Any) -> bool:
        if self.value is None:
            return (value is None) == (self.comparison == "=")
        return value is not None and bool(COMPARISONS[self.comparison](sort_key(value), sort_key(self.value)))


@dataclass(frozen=True)
class Query:
    conditions: list[Condition]

    def answer(self, rows: Rows) -> Rows:
        kept = list(range(len(rows.values)))
        for condition in self.conditions:
            value = rows.getter(condition.path)
            kept = [i for i in kept if condition.holds(value(rows.values[i]))]
        return rows.take(kept)

    def sql(self, quote: str, literal: Callable[[Condition], str]) -> str:
        def spell(condition: Condition) -> str:
            column = identifier(condition.path, quote)
            if condition.value is None:
                return f"{column} IS NULL" if condition.comparison == "=" else f"{column} IS NOT NULL"
            return f"{column} {condition.comparison} {literal(condition)}"

        return " AND ".join(map(spell, self.conditions))

    def __str__(self) -> str:
        return self.sql("`", lambda condition: repr(condition.value)[:80])


Matches = tuple[Condition, set[int]]  # With the indices of the rows for which it holds.


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def sort_key(value: Any) -> tuple[Any, ...]:
    """Returns a key that orders values as SQL does: NaN equals itself and is greater than any number."""
    return (1,) if is_nan(value) else (0, value)


def identifier(path: tuple[str, ...], quote: str) -> str:
    return ".".join(quote + name.replace(quote, quote * 2) + quote for name in path)


def choose(rows: Rows) -> list[Query]:
    """Queries for each column's least, greatest, longest, null and NaN value, and for one row from the middle.

    Conditions that hold for the same row are joined with AND. A reader skips a file, row group or page when any one of
    them rules it out, so a query tests the statistics of all its columns at the cost of one scan. The queries that
    test most come first.
    """
    # Spark skips nothing if one statistic that the query needs is absent, so doubtful columns are kept apart.
    groups: dict[bool, list[Matches]] = {False: [], True: []}
    for position, leaf in enumerate(rows.leaves()):
        if kind(leaf.type) in COMPARABLE:
            for value in _telling_values(leaf):
                condition = Condition(leaf.path, leaf.type, value)
                matching = {i for i, other in enumerate(leaf.values) if condition.holds(other)}
                groups[leaf.type in ("float", "double") or position >= INDEXED_COLUMNS].append((condition, matching))
    return sorted((query for group in groups.values() for query in _join(group)), key=lambda q: -len(q.conditions))


def _join(unasked: list[Matches]) -> Iterator[Query]:
    unasked = sorted(unasked, key=lambda pair: len(pair[1]))
    while unasked:
        witness = min(unasked[0][1])
        yield Query([condition for condition, matching in unasked if witness in matching])
        unasked = [pair for pair in unasked if witness not in pair[1]]


def _telling_values(leaf: Leaf) -> Iterator[Any]:
    # Readers disagree on whether 0.0 equals -0.0, so neither is asked for.
    ordinary = [v for v in leaf.values if v is not None and not (isinstance(v, float) and (v == 0 or v != v))]
    if ordinary:
        chosen = [min(ordinary), max(ordinary)]
        if leaf.type == "string":
            chosen.append(max(ordinary, key=len))
        if (middle := leaf.values[len(leaf.values) // 2]) in ordinary:
            chosen.append(middle)
        yield from dict.fromkeys(chosen)
    if None in leaf.values:
        yield None
    if leaf.type in ("float", "double") and any(map(is_nan, leaf.values)):
        yield math.nan
