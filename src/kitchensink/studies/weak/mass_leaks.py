"""The exclusion of a user's columns that reveal the mass, by the search's check."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.errors import InputError
from kitchensink.events.window import MassWindow
from kitchensink.features.names import RATIOS, list_stored_names
from kitchensink.studies.weak.pools import EventPools
from kitchensink.weak.classifier import Classifier

_MIN_SIDE_EVENTS = 100
logger = logging.getLogger(__name__)


def _find_revealing_features(pools: EventPools, names: Sequence[str]) -> list[str]:
    """Check the data's background. Without sidebands, the signal region's outer thirds serve."""
    from kitchensink.search.predictability import select_columns
    from kitchensink.weak.decorrelation import Decorrelation

    split, window = pools.background_split, pools.sizes.window
    rows = np.union1d(split.data, split.sidebands)
    mass, (low, high) = pools.background.mjj[rows], window.signal_region
    third = (high - low) / 3
    for candidate in (window, MassWindow.from_signal_region(low + third, high - third, third)):
        is_inside = candidate.contains_mass(mass)
        counts = np.bincount(candidate.assign_regions(mass[is_inside]), minlength=3)
        if counts.min() >= _MIN_SIDE_EVENTS:
            rng, mass = create_rng(pools.sizes.seed, "mass leaks"), mass[is_inside]
            codes = pools.background.read_codes(names, rows[is_inside])
            codes = Decorrelation.fit(codes, mass).apply(codes, mass, rng)
            selection = select_columns(codes, mass, candidate, np.arange(len(names)), rng)
            return [names[column] for column in selection.excluded]
    return []


def exclude_mass_leaks(
    pools: EventPools, features: Sequence[str], classifier: Classifier
) -> tuple[Classifier, list[str]]:
    """Return `classifier` without the `features` that reveal the mass, and their names.

    The paper's features are always kept.
    """
    paper_features = {*list_stored_names(), *RATIOS}
    names = [name for name in features if name not in paper_features]
    if not names or not (excluded := _find_revealing_features(pools, names)):
        return classifier, []
    if len(excluded) == len(features):
        raise InputError(
            f"Each of the features {', '.join(features)} reveals the mass, so a classifier would "
            "only cut on the mass. Add other columns to the feature set."
        )
    from kitchensink.search.window_selection import exclude_columns

    logger.warning("These features reveal the mass, and are left out: %s", ", ".join(excluded))
    subspace = exclude_columns(classifier.subspace, list(map(list(features).index, excluded)))
    return replace(classifier, subspace=subspace), excluded
