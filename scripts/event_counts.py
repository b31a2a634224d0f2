"""Check that the samples can supply the study's events."""

from kitchensink.cache.events import load_sample
from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.weak.overview import build_event_counts
from kitchensink.studies.weak.samples import SampleSizes

with run_job(globals()) as snakemake:
    files, params = snakemake.input, snakemake.params
    signals = dict(zip(params.injections, files.signals, strict=True))
    sizes = SampleSizes(**params.sizes)
    events = load_sample(files.shards, sizes.window.mass_range).events
    events.check_no_duplicates(params.features)
    table = build_event_counts(
        files.main, files.extra, signals, params.injections, sizes, params.uses_sidebands
    )
    write_results(snakemake.output[0], table)
