"""The events and settings of the jobs that test or fit the searched events."""

from typing import Any

from kitchensink.search.categories import normalise_fractions
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.studies.search.inputs import load_search_input


def load_search(job: Any) -> tuple[SearchData, SearchSettings]:
    """Read the inputs `data` and `signal`, and the params `settings`, `feature_set`, `mixture`."""
    params = job.params
    seed = params.mixture["seed"]
    settings = SearchSettings.from_config(params.settings, params.feature_set, seed, job.threads)
    events = load_search_input(job.input.data, job.input.signal, **params.mixture)
    data = SearchData.from_input(events, settings.background)
    if data.categories and settings.options.signal_fractions:
        normalise_fractions(data, settings.options.signal_fractions)
    return data, settings
