from dataclasses import asdict

from kitchensink.planning import figures, targets
from kitchensink.runtime.provenance import UntrackedParam
from kitchensink.planning.inputs.networks import get_network_entries, hash_networks
from kitchensink.planning.resources import request_memory, request_runtime
from kitchensink.planning.search.search_validation import get_sample_config
from kitchensink.planning.startup import exit_on_error

OUT = RUN.paths.directory
CODE = RUN.code_hashes
DIJET_SHARDS = RUN.dijet.shards
PUBLIC = RUN.locator.public
WEAK = RUN.weak
SEARCH = RUN.search
SEARCHED = RUN.searched  # also a search of channels
GATES = RUN.gates
LIMITS = RUN.limits
DILEPTON = RUN.dilepton
PYTHON_ENV = f"{workflow.basedir}/envs/python.yaml"
# Checks precede training by priority. An `ancient` input would order them strictly, but then
# Snakemake overlooks changed settings downstream of a check that reruns, and leaves stale results.
CHECK_PRIORITY = 10


def get_table(name):
    return RUN.paths.get_table(name)


def get_reported_table(name, category, caption=None):
    caption_path = f"{workflow.basedir}/report/{caption or name}.rst"
    return report(get_table(name), caption_path, category=category)


def get_generated_files(paths):
    return RUN.locator.filter_generated(paths)


def get_features(samples):
    return DIJET_SHARDS.list_feature_paths(samples)


def get_features_by_sample(samples):
    return {name: get_features([name]) for name in samples}


def get_features_by_label(samples):
    labels = {name: RUN.config.samples[name].label or name for name in samples}
    return {
        label: get_features([name for name in samples if labels[name] == label])
        for label in labels.values()
    }


def get_codes(samples, suffix="npz"):
    return [RUN.paths.get_codes(name, suffix) for name in samples]


def get_dijet_shard(wildcards):
    return DIJET_SHARDS.get_shard(wildcards.sample, wildcards.shard)


def get_dilepton_shard(wildcards):
    return DILEPTON.shards.get_shard(wildcards.sample, wildcards.shard)


def get_simulation(wildcards):
    return RUN.simulations[wildcards.simulation]


def get_public_archive(wildcards):
    return PUBLIC.locate_download(f"{wildcards.archive}.tar.gz")


def get_outlier_study(wildcards):
    return RUN.outliers[wildcards.dataset]


def check_unblinded(subject):
    """Call from an input function, to refuse its job while the analysis is blind."""
    with exit_on_error():
        SEARCHED.check_unblinded(subject)


def get_gates(samples):
    """The checks that precede a job which shows the masses of `samples`, or refuse it."""
    if not SEARCHED:
        return []
    gates = GATES.list_sample_gates(name for name in samples if name not in GATES.blinded_samples)
    if not set(samples).isdisjoint(GATES.blinded_samples):
        check_unblinded("the results on the searched samples")
        gates += GATES.list_search_gates()
    return gates


def get_search_inputs(wildcards):
    if wildcards.stage == "search":
        check_unblinded("the search's results")
        gates = GATES.list_search_gates()
    elif wildcards.stage == "validation":
        gates = [GATES.store.get_gate_path("validation")]
    else:
        gates = get_gates(SEARCHED.data[wildcards.stage])
    return SEARCHED.list_inputs(wildcards.stage) | {"gates": gates}


def get_blinding_status(wildcards):
    is_unblinded = wildcards.stage == "search" and SEARCHED.unblinding_time
    return [f"{OUT}/search/blinding.json"] if is_unblinded else []


def get_search_mixture(wildcards):
    return SEARCHED.get_mixture(wildcards.stage)


def get_limit_inputs(wildcards):
    """The searched events and, unless the analysis is blind, the search's classifiers."""
    centers = [] if LIMITS.is_blind else SEARCH.hypotheses
    windows = [f"{OUT}/{LIMITS.stage}/windows/{center}.npz" for center in centers]
    gates = get_gates(SEARCH.data["closure"] if LIMITS.is_blind else [])
    return SEARCH.list_inputs(LIMITS.stage) | {"windows": windows, "gates": gates}


def get_signal_descriptions():
    return {
        name: RUN.config.samples[name].model_dump(include={"prongs", "masses"})
        | {"shards": get_features([name])}
        for name in WEAK.all_signals
    }


def get_labels(category):
    return figures.collect_labels(RUN.config, RUN.dijet.feature_sets, category)


def estimate_channel_mb(stage):
    """A channel's features take up to 800 MB, and the rest grows with the events."""
    return lambda w: 1800 + DIJET_SHARDS.count_events(RUN.channels.data[stage or w.stage]) / 2000
