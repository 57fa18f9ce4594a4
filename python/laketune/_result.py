"""What a command returns."""

import json
from typing import TYPE_CHECKING, Any

from laketune import _render
from laketune._parts import main_part, parts_of

if TYPE_CHECKING:
    import pandas

DTYPES: dict[str, set[type]] = {"Int64": {int}, "Float64": {int, float}, "boolean": {bool}, "string": {str}}


class Result(dict[str, Any]):
    """A command's JSON, as a dict that a notebook shows as tables."""

    def __init__(self, command: str, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.command = command

    def to_pandas(self, part: str | None = None) -> "pandas.DataFrame":
        """Returns one list of the result, such as "tables", or else its main one. Nested fields get dotted names."""
        import pandas

        parts = parts_of(self.command, self)
        part = part or main_part(self.command, parts)
        if part not in parts:
            raise KeyError(f"the result of {self.command} has no {part!r}: it has {', '.join(parts)}")
        columns = {name: [row.get(name) for row in parts[part].rows] for name in parts[part].columns}
        return pandas.DataFrame({name: pandas.Series(values, dtype=_dtype(values)) for name, values in columns.items()})

    def to_json(self) -> str:
        return json.dumps(self, indent=2)

    def to_html(self) -> str:
        """Returns an HTML page with the tables that a notebook shows, including all of their rows."""
        return _render.page(self.command, parts_of(self.command, self))

    def _repr_html_(self) -> str:
        return _render.cell(parts_of(self.command, self))

    def __repr__(self) -> str:
        return _render.text(parts_of(self.command, self))


def _dtype(values: list[Any]) -> str:
    """Returns a nullable dtype for the values. By default pandas converts integers to floats if any is null."""
    kinds = {type(value) for value in values if value is not None}
    for dtype, holds in DTYPES.items():
        if kinds and kinds <= holds:
            return dtype
    return "object"
