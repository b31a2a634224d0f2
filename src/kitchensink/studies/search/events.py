"""The events that the workflow searches."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.cache.events import CachedSample, load_sample
from kitchensink.cache.shards import read_shard_columns, read_shard_record
from kitchensink.errors import ConfigError, TooFewEventsError
from kitchensink.events.categories import CATEGORY
from kitchensink.events.normalisation import FB_PER_PB
from kitchensink.events.table import EventTable
from kitchensink.stats.unweighting import cap_weights, drop_uniform_weights, unweight_sample

_ALL_MASSES = (0, np.inf)
_REMEDY = (
    "A search counts events, so use a sample with positive weights. If a table's column is not an "
    "event weight, give it the role `ignored` in column_roles."
)
logger = logging.getLogger(__name__)


def _load_weights(paths: Sequence[str]) -> NDArray[np.float64] | None:
    return drop_uniform_weights(load_sample(paths, _ALL_MASSES).events.weights) if paths else None


def _compute_data_weights(
    sample: CachedSample, mass_range: Sequence[float] | None
) -> tuple[NDArray[np.float64] | None, str]:
    """Return the weights to unweight by, which are 0 outside `mass_range`, and their subject."""
    low, high = _ALL_MASSES if mass_range is None else mass_range
    subject = f"the searched sample ({sample.files[0]}) at masses {low:g}-{high:g}"
    are_counts = sample.is_recorded and not sample.has_cross_section
    is_in_range = (sample.events.mass >= low) & (sample.events.mass <= high)
    return cap_weights(sample.events.weights, is_in_range, are_counts, subject), subject


def compute_searched_luminosity(
    data_paths: Sequence[str], luminosity_fb: float, mass_range: Sequence[float] | None = None
) -> float:
    """Compute the luminosity in 1/fb of the events that `load_search_events` keeps.

    `luminosity_fb` is that of all rows, or of the weight sum if the rows stand for more recorded
    events. Weights in pb determine the result without it.
    """
    sample = load_sample(data_paths, _ALL_MASSES)
    weights, _ = _compute_data_weights(sample, mass_range)
    if weights is None and (weights := sample.events.weights) is None:
        weights = np.ones(1)
    if sample.has_cross_section:
        return 1 / (FB_PER_PB * float(weights.max()))
    mean_weight = float(weights[weights != 0].mean())
    row_weight = min(mean_weight, 1) if sample.is_recorded else mean_weight
    return luminosity_fb * row_weight / float(weights.max())


def _unweight_events(
    weights: NDArray[np.float64], subject: str, rng: np.random.Generator
) -> NDArray[np.intp]:
    rows = unweight_sample(weights, rng, subject, _REMEDY)
    total_count = np.count_nonzero(weights)
    logger.info("Unweighting %s keeps %d of %d events", subject, len(rows), total_count)
    if len(rows) == 0:
        raise TooFewEventsError(
            f"No event of {subject} has a weight above 0. Check the masses and the weights."
        )
    return rows


def check_disjoint_events(region_paths: Sequence[str], searched_paths: Sequence[str]) -> None:
    """Raise ConfigError if a validation region's shards have an event of the searched ones.

    Both lists have the same ranges of the same files, in the same order.
    """
    for paths in zip(region_paths, searched_paths, strict=True):
        region, searched = (read_shard_columns(path, ["entry"])["entry"] for path in paths)
        if len(shared := np.intersect1d(region, searched)):
            raise ConfigError(
                "The validation region is not disjoint from the searched events: entry "
                f"{shared[0]} of {read_shard_record(paths[0])['file']} passes both selections. "
                "Invert a cut of `selection` in search.validation.selection."
            )


def _choose_signal_rows(
    paths: Sequence[str], row_count: int, count: int, seed: int
) -> NDArray[np.intp]:
    """Draw `count` distinct, unweighted rows of the signal, in increasing order."""
    rows, note = np.arange(row_count), ""
    if count and (weights := _load_weights(paths)) is not None:
        subject = f"the injected signal ({read_shard_record(paths[-1])['file']})"
        rows = _unweight_events(weights, subject, create_rng(seed, "search unweighting", "signal"))
        note = f" after unweighting its {len(weights)}"
    if count > len(rows):
        raise TooFewEventsError(
            f"search.injection asks for {count} events, and its signal has {len(rows)}{note}. "
            "Lower the number, or add events."
        )
    return np.sort(create_rng(seed, "search injection").choice(rows, count, replace=False))


def draw_signal_masses(paths: Sequence[str], count: int, seed: int) -> NDArray[np.float64]:
    mass = load_sample(paths, _ALL_MASSES).events.mass
    return mass[_choose_signal_rows(paths, len(mass), count, seed)]


def _assign_categories(events: EventTable, labels: np.ndarray, data_count: int) -> EventTable:
    """Label the events. An injected one gets the label of a data event that is next in mass."""
    identifiers = {name: values for name, values in events.identifiers.items() if name != CATEGORY}
    if (labels := labels[:data_count]).any():
        order = np.argsort(events.mass[:data_count], kind="stable")
        ranks = events.mass[order].searchsorted(events.mass[data_count:]).clip(max=data_count - 1)
        identifiers[CATEGORY] = np.append(labels, labels[order[ranks]])
    return replace(events, identifiers=identifiers)


def load_search_events(
    data_paths: Sequence[str],
    signal_paths: Sequence[str],
    n_signal: int,
    seed: int,
    mass_range: Sequence[float] | None = None,
    categories: Mapping[str, str] | None = None,
) -> EventTable:
    """Open the data's feature shards, and add `n_signal` random events of the signal's.

    Of those, only the events within the span of the data's masses are kept. `categories` has
    the label of each shard's path, if the samples are the categories.

    Weighted samples are unweighted, without repeats, so the result has no weights. If the data are
    weighted, only the events in the closed `mass_range` are returned. The weights in that range
    set the acceptance, so heavy events at other masses cost no events. The result then has the
    luminosity of `compute_searched_luminosity`.
    """
    sample = load_sample([*data_paths, *signal_paths], _ALL_MASSES)
    events, is_signal = sample.events, sample.shard_indices >= len(data_paths)
    data_rows, signal_rows = np.flatnonzero(~is_signal), np.flatnonzero(is_signal)
    if events.weights is not None:
        weights, subject = _compute_data_weights(load_sample(data_paths, _ALL_MASSES), mass_range)
        if weights is not None:
            rng = create_rng(seed, "search unweighting", "data")
            data_rows = data_rows[_unweight_events(weights, subject, rng)]
    injected = signal_rows[_choose_signal_rows(signal_paths, len(signal_rows), n_signal, seed)]
    # Beyond a mass cut of the data, signal events would hide where the spectrum ends.
    data_mass, mass = events.mass[data_rows], events.mass[injected]
    is_covered = (mass >= data_mass.min(initial=np.inf)) & (mass <= data_mass.max(initial=0))
    rows = np.concatenate([data_rows, injected[is_covered]])
    labels = events.identifiers.get(CATEGORY)
    if categories or labels is None:
        shard_labels = [
            (categories or {}).get(str(path), "") for path in (*data_paths, *signal_paths)
        ]
        labels = np.array(shard_labels, dtype=object)[sample.shard_indices]
    return _assign_categories(
        replace(events.take(rows), weights=None), labels[rows], len(data_rows)
    )
