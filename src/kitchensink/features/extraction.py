"""Extraction of all dijet features from a file."""

import functools
import warnings
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink._utils.parameters import MAX_RADIUS, check_number
from kitchensink._utils.threads import resolve_thread_count
from kitchensink.events.dijets import Dijets
from kitchensink.events.skim_limits import check_skim
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.dijet_columns import DijetColumns
from kitchensink.features.dijet_files import DijetFile
from kitchensink.features.efp.plan import MAX_DEGREE
from kitchensink.features.efp.polynomials import check_efp_settings
from kitchensink.features.names import get_weight_name, list_stored_names
from kitchensink.features.networks.network import check_table_columns, load_networks
from kitchensink.features.optional import FeatureFunction
from kitchensink.features.substructure import compute_feature_matrix
from kitchensink.features.table_settings import TableSettings

_BATCH_EVENTS = 250


class DijetSettings(TypedDict, total=False):
    """The keyword arguments of `iter_dijet_features`."""

    radius: float
    trigger_pt: float
    degree: int
    beta: float
    key: str | None
    n_jobs: int
    column_roles: Mapping[str, str] | None
    column_units: Mapping[str, str] | None
    columns: Mapping[str, str] | None
    selection: Sequence[str]
    extra_features: Sequence[str | FeatureFunction]
    networks: Mapping[str, Mapping[str, Any]] | None


def _list_extra(features: Sequence[str | FeatureFunction]) -> Sequence[str | FeatureFunction]:
    """Read a single name or function as a list of one."""
    return [features] if isinstance(features, str) or not np.iterable(features) else features


def _to_frame(events: EventTable) -> pd.DataFrame:
    assert isinstance(events.features, ArrayFeatures)
    frame = pd.DataFrame(events.features.values, columns=events.features.names, copy=False)
    frame.insert(0, "mjj", events.mass)
    for name, values in events.identifiers.items():
        frame[name] = values
    if events.weights is not None:
        frame[get_weight_name(events.features.names)] = events.weights
    return frame if events.labels is None else frame.assign(label=events.labels.astype(int))


def _collect_features(
    dijets: Dijets, futures: list[Future[np.ndarray]], extra_values: np.ndarray, names: list[str]
) -> pd.DataFrame:
    values = np.concatenate([future.result() for future in futures])
    features = ArrayFeatures(
        names, np.hstack([values, extra_values]) if extra_values.shape[1] else values
    )
    return _to_frame(
        EventTable(dijets.mjj, features, {"entry": dijets.entry}, dijets.weights, dijets.label)
    )


def _apply_selection(
    dijets: Dijets, columns: DijetColumns, degree: int, beta: float
) -> tuple[Dijets, np.ndarray]:
    """Return the events that pass the selection, and their optional and defined features."""

    @functools.cache
    def compute_substructure() -> dict[str, np.ndarray]:
        values = compute_feature_matrix(dijets, degree, beta).astype(np.float32)
        return dict(zip(list_stored_names(degree), values.T, strict=True))

    rows, values = columns.select_events(
        dijets, lambda name: compute_substructure()[name], Counter()
    )
    return dijets if len(rows) == len(dijets) else dijets.take(rows), values


def iter_dijet_features(
    path: PathLike,
    *,
    radius: float = 1.0,
    trigger_pt: float = 1200.0,
    degree: int = MAX_DEGREE,
    beta: float = 1.0,
    key: str | None = None,
    n_jobs: int = 1,
    column_roles: Mapping[str, str] | None = None,
    column_units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    selection: Sequence[str] = (),
    extra_features: Sequence[str | FeatureFunction] = (),
    networks: Mapping[str, Mapping[str, Any]] | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `dijet_features` in chunks, in bounded memory.

    Parameters
    ----------
    path : str or path
        A Delphes file, an LHCO particle file, or a table of features.
    radius : float, default 1.0
        The anti-kT jet radius.
    trigger_pt : float, default 1200.0
        The leading jet's pT must exceed this value, in GeV.
    degree : int, default 7
        The maximum number of edges of the energy flow polynomials (EFPs).
    beta : float, default 1.0
        The angular exponent of the EFPs.
    key : str, optional
        The table to read, if an HDF5 file contains several.
    n_jobs : int, default 1
        The number of threads; -1 uses all cores.
    column_roles : mapping of str to str, optional
        Overrides the inferred role of a table's columns: "feature", "mass", "label", "weight",
        "identifier" or "ignored".
    column_units : mapping of str to str, optional
        The unit of a table's columns, by name or pattern, such as {"pt*": "MeV"}. They are
        converted to GeV.
    columns : mapping of str to str, optional
        Further columns, each defined by an expression, such as {"M": "mass(mu1, mu2)"}.
    selection : sequence of str, optional
        Expressions that an event must satisfy, such as ["abs(deta) < 1.3"].
    extra_features : sequence of str or callable, optional
        Optional features of clustered jets: "pt", "eta", "phi", "multiplicity",
        "charged_multiplicity", "btag", "mj2", "deta", "dphi", a registered name, or a function
        that takes `Dijets` and returns one value per event.
    networks : mapping, optional
        Your own networks for clustered jets, as in the config's `networks`. Each adds the columns
        tagger_* and embedding_*.

    Yields
    ------
    DataFrame
        Consecutive selected events, with the columns of `dijet_features`.
    """
    radius = check_number("radius", radius, 0, MAX_RADIUS, "(]")
    trigger_pt = check_number("trigger_pt", trigger_pt, interval="[)")
    degree, beta = check_efp_settings(degree, beta)
    settings = TableSettings(column_roles or {}, column_units or {}, columns or {}, selection)
    file = DijetFile.inspect(path, key, settings)
    if file.layout is not None:
        check_table_columns(load_networks(networks or {}), file.path, file.layout)
        for chunk in file.iter_tables(0, file.n_events):
            table = _to_frame(chunk)
            table.attrs["excluded_features"] = file.layout["excluded"]
            yield table
        return
    extra = [*_list_extra(extra_features), *load_networks(networks or {})]
    dijet_columns = DijetColumns(settings, extra, degree, file.path)
    names = [*list_stored_names(degree), *dijet_columns.features]
    check_skim(file.path, file.header, radius, trigger_pt, file.header.get("mass_range"))
    thread_count, cut_flow = resolve_thread_count(n_jobs), Counter[str]()
    pending: deque[tuple[Dijets, list[Future[np.ndarray]], np.ndarray]] = deque()
    with ThreadPoolExecutor(thread_count) as pool:
        for events in file.iter_particles(0, file.n_events):
            dijets = file.select_dijets(events, radius, trigger_pt, cut_flow)
            dijets, extra_values = _apply_selection(dijets, dijet_columns, degree, beta)
            batches = np.array_split(
                np.arange(len(dijets)), len(dijets) // _BATCH_EVENTS + thread_count
            )
            futures = [
                pool.submit(compute_feature_matrix, dijets.take(rows), degree, beta)
                for rows in batches
            ]
            pending.append((dijets, futures, extra_values))
            if len(pending) > (thread_count > 1):  # overlap reading with computation
                yield _collect_features(*pending.popleft(), names)
        yield from (_collect_features(*chunk, names) for chunk in pending)
    if cut_flow["trigger"] == 0:
        warnings.warn(
            f"{path}: none of its {file.n_events} events has two jets and a leading pT above "
            f"{trigger_pt:g} GeV. If its momenta are in TeV, convert them to GeV.",
            stacklevel=2,
        )


def dijet_features(path: PathLike, **settings: Unpack[DijetSettings]) -> pd.DataFrame:
    """Compute the features of each selected dijet event in a file.

    The selection is that of section III.3 of the dijet paper: the two anti-kT jets of highest pT,
    if the leading one passes `trigger_pt`, ordered so that jet 1 is the lighter. With the default
    settings, the features are the Combined set of its Table 2.

    Parameters
    ----------
    path : str or path
        A Delphes file, an LHCO particle file, or a table of features.
    **settings
        The keyword arguments of `iter_dijet_features`.

    Returns
    -------
    DataFrame
        One row per selected event, in file order. The columns are mjj, mj1, delta_mj = mj2 - mj1,
        tau_*, efp_*, any optional and defined features, entry, weight if the weights vary, and
        label if it has labels. For a table, the features are its feature columns, and
        `attrs["excluded_features"]` has the reason for each other column.
    """
    chunks = list(iter_dijet_features(path, **settings))
    if not chunks:
        names = ["mjj", *list_stored_names(settings.get("degree", MAX_DEGREE)), "entry"]
        return pd.DataFrame(columns=names, dtype=float)
    table = pd.concat(chunks, ignore_index=True)
    # The weights follow `entry`.
    for name in table.columns[table.columns.get_loc("entry") + 1 :].difference(["label"]):
        if table[name].nunique() <= 1:
            del table[name]
    return table
