"""The workflow's review: one job for each mass and each signal, and one for the fits."""

from typing import Any

import pandas as pd

from kitchensink.cache.events import load_sample
from kitchensink.io.results import read_results
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.reach import select_hypotheses
from kitchensink.search.review import experiments
from kitchensink.search.review.constants import DATA, GENERIC_SIGNAL, SCRAMBLED
from kitchensink.search.review.efficiency import tabulate_efficiency
from kitchensink.search.review.experiments import Experiments
from kitchensink.search.review.source import ReviewSource
from kitchensink.studies.search.events import load_search_events
from kitchensink.studies.search.inputs import load_search_input
from kitchensink.studies.search.job_inputs import load_search

_EXCESS_HALF_WIDTH = 3.0  # in fitted widths


def list_hypotheses(job: Any) -> list[Hypothesis]:
    return [Hypothesis(*fields) for fields in job.params.hypotheses]


def load_review_source(job: Any) -> ReviewSource:
    """Read the inputs and the params that `ReviewStudy` gives for its source."""
    data, settings = load_search(job)
    if job.params.source == SCRAMBLED:
        return ReviewSource.from_scrambled(data, list_hypotheses(job), settings)
    if job.params.source == DATA:
        excesses = read_results(job.input.excesses[0]).query("status == 'accepted'")
        extents = _EXCESS_HALF_WIDTH * excesses.width
        ranges = list(zip(excesses.mass - extents, excesses.mass + extents, strict=True))
        return ReviewSource(DATA, data, settings, excess_ranges=ranges)
    simulation = load_search_input(job.input.simulation, [], **job.params.mixture)
    return ReviewSource.from_simulation(simulation, data, settings)


def build_mass_tables(job: Any) -> dict[str, pd.DataFrame]:
    source, hypothesis = load_review_source(job), Hypothesis(*job.params.hypothesis)
    null = Experiments.from_source(source, hypothesis)
    rows = null.iter_null_rows(job.params.experiments) if null else []
    return {
        "null": pd.DataFrame(rows, columns=experiments.NULL_COLUMNS),
        "efficiency": tabulate_efficiency(source, hypothesis),
    }


def build_signal_tables(job: Any) -> dict[str, pd.DataFrame]:
    """The tables are empty for a signal that is far from every hypothesis."""
    source, name, signal = load_review_source(job), job.wildcards.signal, None
    hypotheses = [Hypothesis(*job.params.hypothesis)]
    if name != GENERIC_SIGNAL:
        load_sample(job.input.injected, (0, float("inf"))).check_not_empty(name)
        signal = load_search_events(job.input.injected, [], 0, source.settings.seed)
        hypotheses = select_hypotheses(list_hypotheses(job), signal.mass, 1)
    injections = pd.DataFrame(columns=experiments.INJECTION_COLUMNS)
    seeds = pd.DataFrame(columns=experiments.SEED_COLUMNS)
    if hypotheses and (searches := Experiments.from_source(source, hypotheses[0], signal)):
        injections = searches.tabulate_injections(job.params.working_points)
        seeds = searches.tabulate_seeds(injections, job.params.seeds)
    name = "Generic signal" if signal is None else name
    return {"injections": injections.assign(signal=name), "seeds": seeds.assign(signal=name)}
