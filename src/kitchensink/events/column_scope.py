"""The columns that expressions can use: those of a source, and those that a config defines."""

import difflib
import functools
import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.expressions import (
    OperandError,
    convert_to_float,
    convert_to_mask,
    parse_expression,
)
from kitchensink.events.objects import Momenta, build_momenta, find_components, find_object_columns
from kitchensink.events.vector_members import to_component_name

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED_COLUMNS = 30


def _map_component_names(columns: Iterable[str]) -> dict[str, str]:
    return {to_component_name(column): column for column in columns}


def find_momentum_columns(name: str, columns: Iterable[str]) -> dict[str, str] | None:
    """Like `find_object_columns`, but the object can also be one of ROOT's vector classes."""
    by_component_name = _map_component_names(columns)
    found = find_object_columns(name, by_component_name)
    return found and {component: by_component_name[key] for component, key in found.items()}


class ColumnNames:
    """Resolves the names in expressions, before any value is read.

    A definition can use any other, in any order. It replaces a stored column of the same name,
    which only its own expression still refers to. Names match in any letter case if that is
    unambiguous.

    Parameters
    ----------
    stored : iterable of str
        The source's own columns.
    definitions : mapping of str to str
        The expression of each defined column.
    source : str
        What error messages call the source.
    """

    def __init__(self, stored: Iterable[str], definitions: Mapping[str, str], source: str) -> None:
        self.stored, self.definitions, self.source = list(stored), definitions, source
        self.names = dict.fromkeys([*self.stored, *definitions])
        self._direct_inputs = {name: self._list_definition_inputs(name) for name in definitions}
        graph = {name: set(inputs) - {name} for name, inputs in self._direct_inputs.items()}
        try:
            order = list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as error:
            raise ConfigError(
                f"columns has a circular definition: {' -> '.join(error.args[1])}. Rename one."
            ) from None
        self.evaluation_order = [name for name in order if name in definitions]

    def _list_definition_inputs(self, name: str) -> list[str]:
        inputs = self.list_direct_inputs(self.definitions[name])
        if name in inputs and name not in self.stored:
            raise InputError(
                f"{self.source}: columns.{name} uses {name} itself, which is not a stored column. "
                "Correct the expression."
            )
        return inputs

    def _format_names(self, missing_name: str) -> str:
        names = list(self.names)
        if len(names) <= _MAX_LISTED_COLUMNS:
            return f"Its columns are {', '.join(names)}."
        closest = difflib.get_close_matches(missing_name, names, n=8, cutoff=0)
        return f"The most similar of its {len(names)} columns are {', '.join(closest)}."

    def resolve_column(self, name: str, text: str) -> str:
        """Return the column that `name` refers to in the expression `text`."""
        if name in self.names:
            return name
        if len(matches := [other for other in self.names if other.lower() == name.lower()]) == 1:
            return matches[0]
        raise InputError(
            f"{self.source}: has no column {name}, which the expression {text!r} uses. "
            f"{self._format_names(name)} Correct the name, or put text in quotes."
        )

    def resolve_object(self, name: str, text: str) -> dict[str, str]:
        """Return the column of each momentum component of the object `name`.

        Stored columns are preferred, so that `m1: mass(1)` does not depend on itself.
        """
        found = find_momentum_columns(name, self.stored) or find_momentum_columns(name, self.names)
        if found is None:
            raise InputError(
                f"{self.source}: has no object {name}, which the expression {text!r} uses. An "
                f"object needs pt, eta and phi, or px, py and pz, as in {name}_pt or pt{name}. "
                f"{self._format_names(f'{name}_pt')}"
            )
        return found

    def list_direct_inputs(self, text: str) -> list[str]:
        """List the columns that the expression `text` reads."""
        expression = parse_expression(text)
        inputs = [self.resolve_column(name, text) for name in expression.columns.values()]
        for name in expression.objects.values():
            inputs += self.resolve_object(name, text).values()
        return list(dict.fromkeys(inputs))

    def list_inputs(self, name: str) -> list[str]:
        """List the columns that the column `name` is computed from, directly or indirectly."""
        inputs, seen = [name], {name}
        for current in inputs:
            inputs += [other for other in self._direct_inputs.get(current, []) if other not in seen]
            seen.update(self._direct_inputs.get(current, []))
        return inputs[1:]

    def list_object_columns(self, name: str) -> list[str]:
        """List the columns, in any coordinates, of the objects that `name` is computed from."""
        texts = filter(None, map(self.definitions.get, [name, *self.list_inputs(name)]))
        objects = [item for text in texts for item in parse_expression(text).objects.values()]
        columns = _map_component_names(self.names)
        return [
            columns[name] for item in objects for name in find_components(item, columns).values()
        ]


class ColumnScope(ColumnNames):
    """The values of the stored and the defined columns, for one chunk of rows.

    `read_stored` returns a column of `stored`, as an array of length `row_count`.

    >>> columns = {"x": np.array([1.0, 2.0, 3.0])}
    >>> scope = ColumnScope(columns, {"y": "x ** 2"}, "a.csv", columns.__getitem__, 3)
    >>> [mask.tolist() for mask in scope.evaluate_selection(["y > 1", "x != 3"])]
    [[False, True, True], [False, True, False]]
    """

    def __init__(
        self,
        stored: Iterable[str],
        definitions: Mapping[str, str],
        source: str,
        read_stored: Callable[[str], np.ndarray],
        row_count: int,
    ) -> None:
        super().__init__(stored, definitions, source)
        self._read_stored, self._row_count = functools.cache(read_stored), row_count
        self._defined: dict[str, np.ndarray] = {}
        for name in self.evaluation_order:
            self._defined[name] = self.evaluate_number(definitions[name])

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, definitions: Mapping[str, str], source: str) -> Self:
        def read_stored(name: str) -> np.ndarray:
            column = frame[name]
            if column.dtype.kind in "iu" and not column.hasnans:
                return column.to_numpy()
            dtype = np.float64 if column.dtype.kind in "biuf" else object
            return column.to_numpy(dtype=dtype, na_value=np.nan)

        return cls(frame.columns, definitions, source, read_stored, len(frame))

    def read_column(self, name: str) -> np.ndarray:
        return self._defined[name] if name in self._defined else self._read_stored(name)

    def _evaluate_expression(
        self, text: str, convert: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        def read_object(name: str) -> Momenta:
            columns = self.resolve_object(name, text).items()
            return build_momenta({key: convert_to_float(self.read_column(c)) for key, c in columns})

        try:
            values = parse_expression(text).evaluate(
                lambda name: self.read_column(self.resolve_column(name, text)), read_object
            )
            return np.broadcast_to(convert(values), self._row_count)
        except OperandError as error:
            raise InputError(f"{self.source}: the expression {text!r} {error}.") from None

    def evaluate_number(self, text: str) -> NDArray[np.float64]:
        return self._evaluate_expression(text, convert_to_float)

    def evaluate_selection(self, cuts: Sequence[str]) -> list[NDArray[np.bool]]:
        """Return, for each cut, the mask of the rows that pass it and all earlier cuts."""
        masks = [self._evaluate_expression(cut, convert_to_mask) for cut in cuts]
        return list(np.logical_and.accumulate(masks)) if masks else []
