"""Find the injections of one signal at which the search reaches each target significance."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.settings import SearchSettings
from kitchensink.studies.search.reach import BackgroundSources, ReachSignal, build_reach_tables

with run_job(globals()) as snakemake:
    files, params = snakemake.input, snakemake.params
    reach, mixture = params.reach, params.mixture
    table, experiments = build_reach_tables(
        ReachSignal(**params.signal),
        files.signal,
        BackgroundSources(
            files.data,
            files.simulation,
            reach["background"],
            mixture["mass_range"],
            params.is_blind,
        ),
        [Hypothesis(*values) for values in params.hypotheses],
        SearchSettings.from_config(
            params.settings, params.feature_set, mixture["seed"], snakemake.threads
        ),
        reach["hypotheses"],
        reach["targets"],
        reach["repeats"],
    )
    write_results(snakemake.output.reach, table)
    write_results(snakemake.output.reach_experiments, experiments)
