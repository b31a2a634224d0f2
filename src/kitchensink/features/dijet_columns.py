"""The optional features, the defined columns and the selection of clustered dijet events."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.categories import CATEGORY
from kitchensink.events.column_scope import ColumnNames, ColumnScope
from kitchensink.events.cut_flow import count_selection, get_selection_key
from kitchensink.events.dijets import Dijets, compute_invariant_mass
from kitchensink.features.names import RATIOS, compute_ratio, list_stored_names
from kitchensink.features.networks.network import Network
from kitchensink.features.optional import (
    DIJET_FEATURES,
    DijetFeature,
    FeatureFunction,
    resolve_feature,
)
from kitchensink.features.role_names import (
    METADATA_ROLES,
    ROLE_REASONS,
    find_explicit_role,
    infer_role,
    list_metadata_derivatives,
)
from kitchensink.features.table_settings import TableSettings

# Returns one of `list_stored_names` for all events, as float32.
type SubstructureReader = Callable[[str], NDArray[np.float32]]
_BASIC_COLUMNS: dict[str, Callable[[Dijets], np.ndarray]] = {
    "mjj": lambda dijets: dijets.mjj,
    "mj1": lambda dijets: compute_invariant_mass(dijets.p4[:, 0]),
    "delta_mj": lambda dijets: np.diff(compute_invariant_mass(dijets.p4))[:, 0],
    "entry": lambda dijets: dijets.entry,
    "weight": lambda dijets: np.ones(len(dijets)) if dijets.weights is None else dijets.weights,
}


class DijetColumns:
    """The columns of the clustered events of `source`, beyond their substructure features.

    The constructor checks all names, and computes nothing.

    Attributes
    ----------
    features : list of str
        The columns of the `extra` features, then the defined columns that are features.
    excluded : dict of str to str
        The reason for each defined column that is not a feature.
    """

    def __init__(
        self,
        settings: TableSettings,
        extra: Sequence[str | FeatureFunction | Network],
        degree: int,
        source: str,
    ) -> None:
        enabled = [item if isinstance(item, Network) else resolve_feature(item) for item in extra]
        self._settings, self._source = settings, source
        self._producers: dict[str, DijetFeature | Network] = {
            name: feature
            for feature in (*DIJET_FEATURES.values(), *enabled)
            for name in feature.columns
        }
        fixed_names = dict.fromkeys([*_BASIC_COLUMNS, *list_stored_names(degree), *RATIOS])
        self._names = [*self._producers, *fixed_names]
        names = ColumnNames(self._names, settings.definitions, source)
        for cut in settings.selection:
            names.list_direct_inputs(cut)
        roles = {name: find_explicit_role(name, settings.roles) for name in settings.definitions}
        for name, role in roles.items():
            if name in fixed_names or role in ("mass", "weight", "label"):
                raise ConfigError(
                    f"columns.{name} cannot replace a column of {source}, nor give its mass, "
                    "weight or label, since these come from its particles. Rename or remove it."
                )
        self.excluded = self._list_exclusions(names, roles)
        self.category = next((name for name, role in roles.items() if role == CATEGORY), None)
        candidates = [*(name for feature in enabled for name in feature.columns), *roles]
        self.features = [name for name in dict.fromkeys(candidates) if name not in self.excluded]

    @staticmethod
    def _list_exclusions(names: ColumnNames, explicit: dict[str, str | None]) -> dict[str, str]:
        roles = {name: explicit.get(name) or infer_role(name) for name in ("entry", "weight")}
        roles |= {name: role or infer_role(name) for name, role in explicit.items()}
        metadata = {n: ROLE_REASONS[role] for n, role in roles.items() if role in METADATA_ROLES}
        reasons = list_metadata_derivatives(names, metadata)
        for name, role in explicit.items():
            if roles[name] != "feature":
                basis = "column_roles" if role else "its name"
                reasons[name] = f"{ROLE_REASONS[roles[name]]} (from {basis})"
            elif role:
                reasons.pop(name, None)
            elif {*names.list_inputs(name)} & {*names.stored} == {"mjj"}:
                reasons.setdefault(name, "function of the mass")
        return reasons

    def create_scope(self, dijets: Dijets, read_substructure: SubstructureReader) -> ColumnScope:
        @functools.cache
        def compute_feature(feature: DijetFeature | Network) -> dict[str, np.ndarray]:
            return feature.compute_columns(dijets, self._source)

        def read_stored(name: str) -> np.ndarray:
            if name in _BASIC_COLUMNS:
                return _BASIC_COLUMNS[name](dijets)
            if name in self._producers:
                return compute_feature(self._producers[name])[name]
            if name in RATIOS:
                return compute_ratio(*map(read_substructure, RATIOS[name]))
            return read_substructure(name)

        definitions = self._settings.definitions
        return ColumnScope(self._names, definitions, self._source, read_stored, len(dijets))

    def select_events(
        self, dijets: Dijets, read_substructure: SubstructureReader, cut_flow: Counter[str]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the rows that pass the selection, and their `features` as [event, feature].

        The number of events that pass each cut is added to `cut_flow`.
        """
        scope, selection = self.create_scope(dijets, read_substructure), self._settings.selection
        masks = scope.evaluate_selection(selection)
        count_selection(cut_flow, list(map(get_selection_key, selection)), masks, dijets.weights)
        rows = np.flatnonzero(masks[-1]) if masks else np.arange(len(dijets))
        values = np.empty((len(rows), len(self.features)))
        for name, column in zip(self.features, values.T, strict=True):
            column[:] = scope.read_column(name)[rows]
            if not (is_finite := np.abs(column) <= np.finfo(np.float32).max).all():
                row = is_finite.argmin()
                raise InputError(
                    f"{self._source}: entry {dijets.entry[rows[row]]} has {name} = {column[row]}. "
                    "Make that feature finite, or remove such events with `selection`."
                )
        return rows, values
