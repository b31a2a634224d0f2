"""The validation region: the searched samples' files under another selection."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kitchensink.errors import ConfigError
from kitchensink.planning.config.root import Config
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.inputs.sources import SourceLocator

_SUFFIX = "@validation"  # no configured sample has an @ in its name


def get_validation_name(sample: str) -> str:
    return sample + _SUFFIX


def get_sample_config(config: Config, sample: str) -> Config:
    """Return `config`, with the validation region's selection if `sample` belongs to it."""
    if sample.endswith(_SUFFIX) and config.search and config.search.validation:
        return config.model_copy(update={"selection": config.search.validation.selection})
    return config


def add_validation_samples(
    config: Config, samples: DijetSamples, searched: Sequence[str], locator: SourceLocator
) -> DijetSamples:
    """Return `samples`, with the shards and columns of a copy of each `searched` sample."""
    if not searched:
        raise ConfigError("search.validation needs a sample of role unlabelled, or search.samples.")
    region_config = get_sample_config(config, _SUFFIX)
    if not config.selection or set(region_config.selection) >= set(config.selection):
        raise ConfigError(
            "search.validation.selection selects events that are searched. It replaces the "
            "top-level `selection`, so invert one of those cuts in it, as in "
            '`selection: ["abs(deta) < 1.3"]` and `validation: {selection: ["abs(deta) >= 1.3"]}`.'
        )
    region_locator = replace(locator, table_settings=region_config.sample_settings)
    region = DijetSamples.from_config(region_config, region_locator, samples.shards.paths)

    def merge[Value](base: Mapping[str, Value], added: Mapping[str, Value]) -> dict[str, Value]:
        return {**base, **{get_validation_name(name): added[name] for name in searched}}

    shards, columns = samples.shards, samples.columns
    return replace(
        samples,
        shards=replace(shards, by_sample=merge(shards.by_sample, region.shards.by_sample)),
        columns=replace(columns, by_sample=merge(columns.by_sample, region.columns.by_sample)),
        normalisations=merge(samples.normalisations, region.normalisations),
    )
