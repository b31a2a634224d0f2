"""The work of the rules that write shards, without Snakemake."""

from kitchensink.cache.features import update_features
from kitchensink.cache.selection import write_selected_shard
from kitchensink.planning.run import Run
from tests.helpers.events import ROOT


def plan_run(samples, **config):
    samples = {name: {"role": "background"} | sample for name, sample in samples.items()}
    return Run({"name": "a", "samples": samples, **config}, ROOT)


def write_shards(samples, **config):
    """Do the work of the rules select_dijets and compute_features, and return the paths."""
    run = plan_run(samples, **config)
    for name, shards in run.dijet.shards.by_sample.items():
        for shard_name, shard in shards.items():
            paths = [run.paths.get_shard(stage, name, shard_name) for stage in shard.stages]
            write_selected_shard(
                shard.source.path, shard.job_param, run.config.jets.to_dict(), paths[0]
            )
            if len(paths) == 2:
                settings, normalisation = run.config.table_settings, run.dijet.normalisations[name]
                update_features(
                    *paths, None, (1, 1.0), "", settings=settings, normalisation=normalisation
                )
    return run.dijet.shards.list_feature_paths(samples)
