"""What a seed's table is to hold: its features, its schemas over time, and who writes which rows."""

from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Any

from harness.judges import DELTALAKES, SPARKS
from harness.rows import PHYSICAL_NAME, Field, Row, Rows, new_field
from harness.twin.values import EXTREMES, NAMES, PARTITION_VALUES, Values

PYARROW = "pyarrow"  # Writes a file and its commit by hand, in encodings that the others do not choose.
BATCHES = 9
FEWEST_INDEXED = 6  # Some tables keep statistics for only so many columns.
# An older deltalake cannot change many of the files that newer writers leave, so some tables have none of those.
TEAMS = [
    ["deltalake-current"],
    ["deltalake-0.18.2"],
    [*DELTALAKES, PYARROW],
    ["deltalake-0.18.2", "deltalake-1.2.1"],
    ["deltalake-current", PYARROW],
]
# A default's type, its SQL and its value.
DEFAULTS = [("integer", "42", 42), ("string", "'n/a'", "n/a"), ("double", "1.5D", 1.5), ("boolean", "true", True)]

Cell = tuple[int, str]  # A row's id and a column's name.


@dataclass(frozen=True)
class Batch:
    writer: str
    fields: list[Field]
    rows: list[Row]


def involves_spark(seed: int) -> bool:
    """Spark is slow, so it writes to only every third seed's table."""
    return seed % 3 == 0


class Design:
    """Every row has a unique `id`, and a `mark` that is 0 until a statement changes it. They are the first columns."""

    def __init__(self, seed: int) -> None:
        self._chance = chance = Random(f"design {seed}")
        self._values = Values(chance)
        self._ids, self._field_ids = count(), count(1)
        self._names = chance.sample(NAMES, chance.choice([0, 2, 5]))
        self._defaults: dict[str, Any] = {}

        # Spark's tables take turns, so that a few seeds cover the features that the older deltalakes refuse.
        turn = seed // 3 % 4 if involves_spark(seed) else 0
        self.deletion_vectors = turn == 1
        self.mapping = chance.choice(["name", "id"]) if turn == 2 else None
        self._types = [name for name in EXTREMES if name != "timestamp_ntz" or chance.random() < 0.2]
        self.zoneless = "timestamp_ntz" in self._types

        partition_fields = self._partition_fields()
        self.partition_columns = [field["name"] for field in partition_fields]
        self.partitions = self._partitions(partition_fields)
        if partition_fields and TEAMS[seed % len(TEAMS)] == ["deltalake-current"]:
            # No other writer's paths can make it fail on the untouched copy, so an accent tests ours.
            self.partitions[0][self.partition_columns[0]] = "Zürich"
        self.fields = self._first_fields(partition_fields)
        self.properties = self._properties()
        self.batches = []
        for number, writer in enumerate(self._writers(seed)):
            if number in (3, 6):
                self.fields = self._evolve(self.fields, with_default=turn == 3 or chance.random() < 0.2)
            rows = [row for partition in self.partitions for row in self.new_rows(partition, chance.randint(4, 7))]
            self.batches.append(Batch(writer, self.fields, rows))

    def new_rows(self, partition: dict[str, Any], number: int, mark: int = 0) -> list[Row]:
        """Returns rows of the latest schema, with consecutive ids."""
        return [self._row(partition | {"id": next(self._ids), "mark": mark}) for _ in range(number)]

    def survives(self, row_id: int) -> bool:
        """Says whether a row outlives the DELETE that gives a table its deletion vectors."""
        return not (self.deletion_vectors and row_id % 7 == 0)

    def contents(self) -> tuple[Rows, set[Cell]]:
        """Returns the finished table's rows, and the cells on which engines may rightly disagree.

        Those are the cells that a file lacks in whole or in part, and empty partition values, which may mean null.
        """
        rows, open_cells = [], set()
        for batch in self.batches:
            positions = {_identity(field): i for i, field in enumerate(batch.fields)}
            for written in filter(lambda row: self.survives(row[0]), batch.rows):
                row = []
                for field in self.fields:
                    position = positions.get(_identity(field))
                    value = self._defaults.get(field["name"]) if position is None else written[position]
                    if position is None or (value == "" and field["name"] in self.partition_columns):
                        open_cells.add((written[0], field["name"]))
                    row.append(value)
                rows.append(tuple(row))
        return Rows(self.fields, rows), open_cells

    def _row(self, fixed: dict[str, Any]) -> Row:
        return tuple(fixed[f["name"]] if f["name"] in fixed else self._values.draw(f) for f in self.fields)

    def _field(self, delta_type: Any, name: str | None = None, nullable: bool = True) -> Field:
        number = next(self._field_ids)
        field = new_field(name or self._name(number), delta_type, nullable)
        if self.mapping:
            field["metadata"] = {"delta.columnMapping.id": number, PHYSICAL_NAME: f"col-{number}"}
        return field

    def _name(self, number: int) -> str:
        return self._names.pop() if self._names and self._chance.random() < 0.4 else f"c{number}"

    def _partition_fields(self) -> list[Field]:
        types = ["string", self._chance.choice(list(PARTITION_VALUES))]
        return [self._field(name) for name in types[: self._chance.choice([0, 1, 1, 1, 2])]]

    def _partitions(self, fields: list[Field]) -> list[dict[str, Any]]:
        """Returns three partitions, which need not differ."""
        return [
            {field["name"]: self._chance.choice([None, *PARTITION_VALUES[field["type"]]]) for field in fields}
            for _ in range(3)
        ]

    def _first_fields(self, partition_fields: list[Field]) -> list[Field]:
        chance = self._chance
        types = ["boolean", "double", "timestamp", "date", "string", *chance.sample(self._types, 3)]
        fields = [*partition_fields, *map(self._field, types), self._struct(depth=chance.randint(1, 2))]
        element = chance.choice([self._struct(depth=1)["type"], *self._types[:10]])
        array = {"type": "array", "elementType": element, "containsNull": True}
        lookup = {"type": "map", "keyType": "string", "valueType": element, "valueContainsNull": True}
        if chance.random() < 0.5:  # The oldest deltalake cannot MERGE into every such table.
            fields.append(self._field(chance.choice([array, lookup])))
        chance.shuffle(fields)
        if chance.random() < 0.6:
            fields.sort(key=lambda field: field in partition_fields)
        return [self._field("long", "id", nullable=chance.random() < 0.5), self._field("integer", "mark"), *fields]

    def _struct(self, depth: int) -> Field:
        chance = self._chance
        required_share = chance.choice([0, 0.6])
        children = [
            self._field(name, nullable=chance.random() >= required_share) for name in chance.sample(self._types, 2)
        ]
        if depth > 1:
            children.append(self._struct(depth - 1))
        return self._field({"type": "struct", "fields": children}, nullable=chance.random() >= required_share)

    def _properties(self) -> dict[str, str]:
        options = {
            "delta.checkpoint.writeStatsAsStruct": ["true", "false"],
            "delta.dataSkippingNumIndexedCols": [str(FEWEST_INDEXED)],
            "delta.checkpointInterval": ["4", "100"],
        }
        properties = {key: self._chance.choice(options[key]) for key in options if self._chance.random() < 0.25}
        if self.deletion_vectors:
            properties["delta.enableDeletionVectors"] = "true"
        if self.mapping:
            properties["delta.columnMapping.mode"] = self.mapping
            properties["delta.columnMapping.maxColumnId"] = "1000"
        return properties

    def _writers(self, seed: int) -> list[str]:
        chance = self._chance
        writers = chance.choices([PYARROW] if self.mapping else TEAMS[seed % len(TEAMS)], k=BATCHES)
        if involves_spark(seed):
            for position in chance.sample(range(BATCHES), 2):
                writers[position] = chance.choice(SPARKS)
        return writers

    def _evolve(self, fields: list[Field], with_default: bool) -> list[Field]:
        chance, fields = self._chance, list(fields)
        if with_default:
            delta_type, sql, value = chance.choice(DEFAULTS)
            fields.append(self._field(delta_type))
            fields[-1]["metadata"]["EXISTS_DEFAULT"] = sql
            self._defaults[fields[-1]["name"]] = value
        elif chance.random() < 0.6:
            fields.append(self._field(chance.choice(self._types)))

        position = next(i for i, field in enumerate(fields) if "fields" in field["type"])
        if self.mapping or chance.random() < 0.1:  # Seldom, as pyarrow 17 cannot read a struct that has grown.
            children = fields[position]["type"]["fields"]
            kept = children[chance.choice([1, len(children)]) :] if self.mapping else children
            added = self._field(chance.choice(self._types))
            fields[position] = fields[position] | {"type": {"type": "struct", "fields": [*kept, added]}}

        if self.mapping:
            fixed = {"id", "mark", fields[position]["name"], *self.partition_columns, *self._defaults}
            renamed, dropped = chance.sample([i for i, field in enumerate(fields) if field["name"] not in fixed], 2)
            fields[renamed] = fields[renamed] | {"name": self._name(next(self._field_ids))}
            del fields[dropped]
        return fields


def _identity(field: Field) -> tuple[str, str]:
    """Returns what a rename leaves the same, and a change within a struct does not."""
    return field["metadata"].get(PHYSICAL_NAME, field["name"]), str(field["type"])
