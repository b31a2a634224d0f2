"""How to read a table: column roles, units, defined columns and the selection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError
from kitchensink.events.column_scope import ColumnScope, find_momentum_columns
from kitchensink.events.expressions import parse_expression
from kitchensink.features.role_names import check_column_roles

if TYPE_CHECKING:
    import pandas as pd

UNIT_FACTORS = {"eV": 1e-9, "keV": 1e-6, "MeV": 1e-3, "GeV": 1.0, "TeV": 1e3}  # to GeV
_DIJET_VARIABLES = {"mjj": "mass(j1, j2)", "deta": "delta_eta(j1, j2)", "dphi": "delta_phi(j1, j2)"}


def match_column(pattern: str, name: str) -> bool:
    """Test whether the column `name` equals or matches the glob `pattern`, in any letter case."""
    return name.lower() == pattern.lower() or fnmatchcase(name.lower(), pattern.lower())


def _check_text_mapping(name: str, mapping: object) -> None:
    if not isinstance(mapping, Mapping) or not all(
        isinstance(text, str) for item in mapping.items() for text in item
    ):
        raise ConfigError(f"{name} must map column names to strings; got {mapping!r}.")


@dataclass(frozen=True)
class TableSettings:
    """The config's `column_roles`, `column_units`, `columns` and `selection`."""

    roles: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    definitions: Mapping[str, str] = field(default_factory=dict)
    selection: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_column_roles(self.roles)
        _check_text_mapping("column_units", self.units)
        _check_text_mapping("columns", self.definitions)
        for name, unit in self.units.items():
            if unit not in UNIT_FACTORS:
                raise ConfigError(
                    f"column_units.{name} must be one of {', '.join(UNIT_FACTORS)}; got {unit!r}."
                )
        cuts = [self.selection] if isinstance(self.selection, str) else self.selection
        if not isinstance(cuts, Sequence) or not all(isinstance(cut, str) for cut in cuts):
            raise ConfigError(f"selection must be a list of expressions; got {cuts!r}.")
        object.__setattr__(self, "selection", list(dict.fromkeys(cuts)))
        for text in (*self.definitions.values(), *cuts):
            parse_expression(text)

    def find_unit(self, name: str) -> str | None:
        """Return the unit of the column `name`. Its own entry takes precedence over patterns."""
        units = {key: unit for key, unit in self.units.items() if match_column(key, name)}
        units = {key: unit for key, unit in units.items() if key.lower() == name.lower()} or units
        if len(set(units.values())) > 1:
            raise ConfigError(
                f"column_units gives the column {name} several units, by {' and '.join(units)}. "
                f"Add an entry for {name} itself."
            )
        return next(iter(units.values()), None)

    def _convert_units(self, frame: pd.DataFrame) -> pd.DataFrame:
        import pandas as pd

        converted = {}
        for name in frame.columns if self.units else ():
            if unit := self.find_unit(name):
                numbers = pd.to_numeric(frame[name], errors="coerce").astype(np.float64)
                converted[name] = numbers * UNIT_FACTORS[unit]
                if (is_text := numbers.isna() & frame[name].notna()).any():  # reported when used
                    converted[name] = converted[name].astype(object).mask(is_text, frame[name])
        return _assign_columns(frame, converted)

    def prepare_frame(
        self, frame: pd.DataFrame, source: str
    ) -> tuple[pd.DataFrame, list[NDArray[np.bool]]]:
        """Convert the units and add the defined columns.

        Also return, for each cut, the mask of the rows that pass it and all earlier cuts.
        """
        if not (self.units or self.definitions or self.selection):
            return frame, []
        frame = self._convert_units(frame)
        scope = ColumnScope.from_frame(frame, self.definitions, source)
        defined = {name: scope.read_column(name) for name in self.definitions}
        frame = _assign_columns(frame, defined)
        scope = ColumnScope.from_frame(frame, self._list_implied_columns(frame.columns), source)
        return frame, scope.evaluate_selection(self.selection)

    def _list_implied_columns(self, names: Iterable[str]) -> dict[str, str]:
        """Define the dijet variables that the selection uses, if the table has only the jets."""
        used = {name for cut in self.selection for name in parse_expression(cut).columns.values()}
        missing = used.intersection(_DIJET_VARIABLES).difference(name.lower() for name in names)
        if missing and all(find_momentum_columns(jet, names) for jet in ("j1", "j2")):
            return {name: _DIJET_VARIABLES[name] for name in missing}
        return {}


def _assign_columns(frame: pd.DataFrame, columns: Mapping[str, object]) -> pd.DataFrame:
    """Like `DataFrame.assign`, which would fragment a frame with many new columns."""
    import pandas as pd

    return pd.DataFrame({**dict(frame.items()), **columns}, frame.index) if columns else frame
