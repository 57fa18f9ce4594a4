"""The queries and changes that a seed puts to every judge, each with the result that it should have."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

from harness import queries
from harness.queries import COMPARABLE, Condition, Query, identifier, is_nan, sort_key
from harness.rows import Field, Leaf, Row, Rows, kind, new_field
from harness.twin.design import Design

EVERY_ROW = Query([])
UPDATED, MERGED, OVERWRITTEN = 1, 2, 3  # Values of the column `mark`.


@dataclass(frozen=True)
class Dialect:
    quote: str
    literal: Callable[[Condition], str]


@dataclass(frozen=True)
class Select:
    fields: list[Field]
    where: Query = EVERY_ROW

    def sql(self, table: str, dialect: Dialect) -> str:
        columns = "id" if len(self.fields) == 1 else "*"
        predicate = self.where.sql(dialect.quote, dialect.literal)
        return f"SELECT {columns} FROM {table}" + (f" WHERE {predicate}" if predicate else "")

    def answer(self, rows: Rows) -> Rows:
        return self.where.answer(rows).only([field["name"] for field in self.fields])


@dataclass(frozen=True)
class Aggregate:
    """MIN, MAX or COUNT of a column, or with no path COUNT(*). Engines answer these from statistics if they can."""

    function: str
    path: tuple[str, ...] = ()
    type: str = "long"

    @property
    def fields(self) -> list[Field]:
        return [new_field("answer", self.type)]

    def sql(self, table: str, dialect: Dialect) -> str:
        return f"SELECT {self.function}({identifier(self.path, dialect.quote) or '*'}) AS answer FROM {table}"

    def answer(self, rows: Rows) -> Rows:
        values = [value for value in map(rows.getter(self.path), rows.values) if value is not None]
        if self.function == "COUNT":
            return Rows(self.fields, [(len(values),)])
        extreme = min if self.function == "MIN" else max
        return Rows(self.fields, [(extreme(values, key=sort_key, default=None),)])


Question = Select | Aggregate


@dataclass(frozen=True)
class Change:
    verb: str
    where: Query = EVERY_ROW
    even_ids_only: bool = False
    source: list[Row] = field(default_factory=list)
    inserts: bool = True  # Whether a MERGE does. If not, it is given only `id` and `mark`.

    def predicate(self, dialect: Dialect) -> str:
        return self.where.sql(dialect.quote, dialect.literal) + (" AND id % 2 = 0" if self.even_ids_only else "")

    def marks(self, rows: Rows) -> dict[int, int]:
        """Returns the `mark` of each id that the change should leave."""
        marks = {row[0]: row[1] for row in rows.values}
        matched = [row[0] for row in self.where.answer(rows).values if not (self.even_ids_only and row[0] % 2)]
        if self.verb == "UPDATE":
            marks |= dict.fromkeys(matched, UPDATED)
        elif self.verb != "MERGE":
            marks = {row_id: mark for row_id, mark in marks.items() if row_id not in matched}
        return marks | {row[0]: row[1] for row in self.source}


class Statements:
    def __init__(self, design: Design, rows: Rows, chance: Random) -> None:
        self._design, self._rows, self._chance = design, rows, chance
        leaves = [leaf for leaf in rows.leaves() if kind(leaf.type) in COMPARABLE and leaf.path != ("mark",)]
        leaves = [leaf for leaf in leaves if not _has_undefined_slots(leaf, rows.fields)]
        self._conditions = [condition for leaf in leaves for condition in self._telling_conditions(leaf)]
        self._conditions += [
            Condition((f["name"],), "struct", None) for f in rows.fields if kind(f["type"]) == "struct"
        ]
        chance.shuffle(self._conditions)

        ids = rows.fields[:1]
        self.scan = Select(rows.fields)
        self.filters = [Select(ids, Query([condition])) for condition in self._conditions]
        self.joined_filters = [Select(ids, query) for query in queries.choose(rows)]
        self.aggregates = [aggregate for leaf in leaves for aggregate in _aggregates(leaf)]
        chance.shuffle(self.aggregates)
        # The least and greatest floating-point values are the easiest to get wrong.
        self.aggregates.sort(key=lambda aggregate: aggregate.type not in ("float", "double"))
        self.aggregates.insert(0, Aggregate("COUNT"))
        self.changes = [self._delete(), Change("UPDATE", self._some_rows()), self._merge(), self._overwrite()]

    def _telling_conditions(self, leaf: Leaf) -> Iterator[Condition]:
        def condition(comparison: str, value: Any) -> Condition:
            return Condition(leaf.path, leaf.type, value, comparison)

        yield condition(self._chance.choice(["=", "<>"]), None)
        if any(map(is_nan, leaf.values)):
            yield condition("=", math.nan)
        ordinary = [value for value in leaf.values if value is not None and not is_nan(value)]
        # No minimum suits both Spark's MIN and delta-rs's filter for -0.0, so a zero is asked for as 0.0.
        ordinary = [0.0 if repr(value) == "-0.0" else value for value in ordinary]
        if ordinary:
            yield condition(self._chance.choice(["=", "<="]), min(ordinary))
            yield condition(self._chance.choice(["=", ">="]), max(ordinary))
            yield condition(self._chance.choice(["=", "=", "<>", "<", ">"]), self._chance.choice(ordinary))

    def _some_rows(self) -> Query:
        """Returns a condition that some row with an even id meets."""
        candidates = [Query([condition]) for condition in self._conditions]
        return self._chance.choice(
            [q for q in candidates if any(row[0] % 2 == 0 for row in q.answer(self._rows).values)]
        )

    def _some_partition(self) -> tuple[dict[str, Any], Query]:
        partition = self._chance.choice(self._design.partitions)
        types = {field["name"]: field["type"] for field in self._rows.fields}
        return partition, Query([Condition((name,), types[name], value) for name, value in partition.items()])

    def _delete(self) -> Change:
        """Deletes a partition, or leaves some rows in each file.

        Otherwise the writer might drop small files whole but rewrite a merged one, and show its faults only there.
        """
        if self._design.partition_columns and self._chance.random() < 0.25:
            return Change("DELETE", self._some_partition()[1])
        return Change("DELETE", self._some_rows(), even_ids_only=True)

    def _merge(self) -> Change:
        matched = self._chance.sample(self._rows.values, 3)
        fresh = self._design.new_rows(self._some_partition()[0], len(matched) + 2, MERGED)
        updates = [(old[0], *new[1:]) for old, new in zip(matched, fresh, strict=False)]
        if self._chance.random() < 0.5:
            return Change("MERGE", source=[row[:2] for row in updates], inserts=False)
        return Change("MERGE", source=updates + fresh[len(matched) :])

    def _overwrite(self) -> Change:
        partition, where = self._some_partition()
        whole = self._chance.random() < 0.3
        return Change(
            "overwrite", EVERY_ROW if whole else where, source=self._design.new_rows(partition, 3, OVERWRITTEN)
        )


def _has_undefined_slots(leaf: Leaf, fields: list[Field]) -> bool:
    """For a required field of a null struct, DataFusion uses whatever value its buffer happens to hold."""
    parent = {"fields": fields}
    for name in leaf.path:
        column = next(each for each in parent["fields"] if each["name"] == name)
        parent = column["type"]
    return not column["nullable"] and None in leaf.values


def _aggregates(leaf: Leaf) -> Iterator[Aggregate]:
    yield Aggregate("COUNT", leaf.path)
    # The two zeros are equal, so which of them is the extreme depends on the order of the rows.
    if not {"0.0", "-0.0"} <= set(map(repr, leaf.values)):
        yield Aggregate("MIN", leaf.path, leaf.type)
        yield Aggregate("MAX", leaf.path, leaf.type)
