"""Train and test the repeats of one point of the grid, or of each adaptive injection."""

from kitchensink.runtime.job import run_job
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import SampleSizes
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.studies.weak.trials import run_adaptive_repeats, run_repeats
from kitchensink.weak.classifier import Classifier

with run_job(globals()) as snakemake:
    files, params, point = snakemake.input, snakemake.params, snakemake.wildcards
    pools = EventPools.open(
        files.main, files.extra, files.signal, point.signal, SampleSizes(**params.sizes)
    )
    sampler = TrialSampler(pools, params.feature_set["columns"])
    classifier = Classifier.from_config(params.classifier, params.feature_set, snakemake.threads)
    arguments = params.repeats, classifier, snakemake.output[0], params.redraw_background
    if metrics := params.adaptive:
        targets, min_background = metrics["targets"], metrics["min_background_events"]
        run_adaptive_repeats(sampler, point.template, targets, min_background, *arguments)
    else:
        run_repeats(sampler, point.template, int(point.injection), *arguments)
