"""The dijet samples of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kitchensink.events.normalisation import Normalisation
from kitchensink.planning.config.root import Config
from kitchensink.planning.config.samples import DijetSampleSection
from kitchensink.planning.dijet.dijet_shards import iter_dijet_shards
from kitchensink.planning.dijet.feature_sets import FeatureSets
from kitchensink.planning.inputs.column_catalog import ColumnCatalog
from kitchensink.planning.inputs.normalisation import plan_normalisations
from kitchensink.planning.inputs.sample_choices import apply_sample_choices, list_nonempty
from kitchensink.planning.inputs.shards import SampleShards
from kitchensink.planning.inputs.sources import Source, SourceLocator, check_no_repeated_files
from kitchensink.planning.paths import OutputPaths


def _get_overlap_group(sample: DijetSampleSection, sources: Sequence[Source]) -> str:
    """Labels split a file into background and signal, and a search is a separate analysis."""
    is_labelled = sample.labels or all(s.is_labelled for s in list_nonempty(sources))
    is_separate = sample.role == "unlabelled" or (sample.role == "signal" and is_labelled)
    return sample.role if is_separate else "background"


def _list_searched_samples(config: Config) -> list[str]:
    if config.search and config.search.samples is not None:
        return config.search.samples
    unlabelled = [name for name, sample in config.samples.items() if sample.role == "unlabelled"]
    return unlabelled if config.search else []


def _get_weight_pool(name: str, sample: DijetSampleSection) -> str:
    """Samples of one role are added up with their own weights, unless they have cross-sections."""
    return f"sample {name}" if sample.role == "signal" or sample.cross_section_pb else sample.role


@dataclass(frozen=True)
class DijetSamples:
    settings: Mapping[str, DijetSampleSection]
    shards: SampleShards
    columns: ColumnCatalog
    feature_sets: FeatureSets
    normalisations: Mapping[str, Normalisation]

    @classmethod
    def from_config(
        cls, config: Config, locator: SourceLocator, paths: OutputPaths
    ) -> DijetSamples:
        located = {}
        for name, sample in config.samples.items():
            mass_range = sample.simulate.mass_range if sample.simulate else None
            selection = {"channel": "dijet", **config.jets.to_dict(), "mass_range": mass_range}
            located[name] = locator.list_sources("samples", name, sample, selection)
        pools = {name: _get_weight_pool(name, sample) for name, sample in config.samples.items()}
        sources = apply_sample_choices(located, pools)
        groups = {name: _get_overlap_group(config.samples[name], sources[name]) for name in sources}
        check_no_repeated_files(sources, groups)
        nonempty = {name: list_nonempty(sources[name]) for name in sources}
        columns = ColumnCatalog.from_sources(config, nonempty)
        normalisations = plan_normalisations(
            config.samples, sources, _list_searched_samples(config)
        )
        shards = {
            name: dict(
                iter_dijet_shards(
                    config, name, sources[name], file_columns, locator, normalisations[name]
                )
            )
            for name, file_columns in columns.by_sample.items()
        }
        feature_sets = FeatureSets.from_config(config)
        return cls(
            config.samples,
            SampleShards("dijet", paths, shards),
            columns,
            feature_sets,
            normalisations,
        )

    def list_by_role(self, *roles: str) -> list[str]:
        """Sorted, so that the order in the config changes no random draw."""
        return sorted(name for name, sample in self.settings.items() if sample.role in roles)
