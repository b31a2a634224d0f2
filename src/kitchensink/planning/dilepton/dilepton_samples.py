"""The dilepton samples of a run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.paper_channels import DILEPTON
from kitchensink.features.table_settings import TableSettings
from kitchensink.planning.config.dilepton import DileptonSampleSection, DileptonSection
from kitchensink.planning.config.root import Config
from kitchensink.planning.dilepton.dilepton_features import DileptonFeatures, get_missing_columns
from kitchensink.planning.inputs.normalisation import check_role_totals
from kitchensink.planning.inputs.sample_choices import (
    apply_sample_choices,
    check_common_weights,
    list_nonempty,
)
from kitchensink.planning.inputs.shards import SampleShards, Shard, iter_source_shards
from kitchensink.planning.inputs.sources import Source, SourceLocator, check_no_repeated_files
from kitchensink.planning.paths import OutputPaths

DILEPTON_STAGES = ("dilepton",)
_SHARD_EVENTS = 500_000
_WEIGHTING_KEYS = {"role", "process", "gen_xsec", "cross_section_pb", "expected_pb"}


def _build_table_settings(config: Config, section: DileptonSection) -> TableSettings:
    """The section's keys. Without dijet samples, the top-level keys are their defaults."""
    keys = ("column_roles", "column_units", "columns", "selection")
    fallback = section if config.samples else config
    return TableSettings(*(getattr(section, key) or getattr(fallback, key) for key in keys))


def _get_weight_candidates(source: Source) -> list[str]:
    return list(source.metadata.get("columns", {}).get("weight_candidates", []))


def _check_source(name: str, source: Source, section: DileptonSection) -> None:
    header, has_xsec = source.metadata.get("header", {}), source.metadata.get("has_xsec")
    sample, config_key = section.samples[name], f"dilepton.samples.{name}"
    if "min_ht" in header and not section.paper_cuts:
        raise InputError(
            f"{source.path}: keeps only events that pass the paper's cuts. Remove "
            "`dilepton.paper_cuts: false`, or give a file without those cuts."
        )
    if header.get("min_ht", 0) > section.min_ht:
        raise InputError(
            f"{source.path}: keeps only events with HT above {header['min_ht']:g} GeV. Raise "
            "dilepton.min_ht, or simulate the sample with your setting."
        )
    if len(weights := _get_weight_candidates(source)) > 1:
        raise ConfigError(
            f"{source.path}: its event weight is ambiguous among {', '.join(weights)}. Set "
            f"`dilepton.column_roles: {{{weights[0]}: weight}}`, or define their product as "
            "`weight` under dilepton.columns."
        )
    if sample.gen_xsec and not has_xsec:
        raise ConfigError(
            f"{config_key} sets gen_xsec, but {source.path} has no such column. Remove the key."
        )
    if sample.gen_xsec and sample.cross_section_pb:
        raise ConfigError(f"{config_key} sets both gen_xsec and cross_section_pb. Keep one.")
    # A signal is scaled to its strength, and recorded events have unit weights.
    if sample.gen_xsec or sample.cross_section_pb or sample.role in ("signal", "unlabelled"):
        return
    if weights and weights != ["gen_xsec"]:
        return
    if has_xsec:
        raise ConfigError(
            f"{config_key}: {source.path} has a gen_xsec column, which has two conventions. Set "
            "`gen_xsec: per_event` if a subsample's values add up to its cross-section, or "
            "`gen_xsec: per_subsample` if each row repeats the whole cross-section."
        )
    if sample.role == "background" and "min_ht" not in header and not get_missing_columns(source):
        raise ConfigError(
            f"{config_key} needs cross_section_pb, to weight the events of {source.path}."
        )


def _check_common_scale(section: DileptonSection, sources: Mapping[str, Sequence[Source]]) -> None:
    """Refuse to add files with unit weights to files whose weights have a scale."""
    has_scale: dict[str, dict[bool, str]] = {}  # by pool, the path of one file of each kind
    for name, sample in section.samples.items():
        check_common_weights(f"Dilepton sample {name}", sources[name])
        for source in sources[name]:
            is_weighted = bool(_get_weight_candidates(source))
            if sample.role in ("background", "control") and get_missing_columns(source):
                is_scaled = is_weighted or bool(sample.cross_section_pb)
                has_scale.setdefault(f"role {sample.role}", {})[is_scaled] = source.path
    for pool, paths in has_scale.items():
        if len(paths) > 1:
            raise ConfigError(
                f"The dilepton {pool} mixes {paths[True]}, whose events are weighted, with "
                f"{paths[False]}, whose events are not. Make them separate samples, and give "
                "cross_section_pb to each one without weights."
            )


def _get_label_group(sample: DileptonSampleSection, sources: Sequence[Source]) -> str | None:
    """A labelled file can serve both a signal and a background, which take different rows."""
    is_labelled = all(source.is_labelled for source in sources)
    return "signal" if is_labelled and sample.role == "signal" else None


def _get_weight_pool(name: str, sample: DileptonSampleSection) -> str:
    """Only control samples are added up with their generators' own weights."""
    is_pooled = sample.role == "control" and not sample.cross_section_pb
    return sample.role if is_pooled else f"sample {name}"


@dataclass(frozen=True)
class DileptonSamples:
    settings: DileptonSection
    shards: SampleShards
    features: DileptonFeatures

    @classmethod
    def from_config(
        cls, config: Config, settings: DileptonSection, locator: SourceLocator, paths: OutputPaths
    ) -> DileptonSamples:
        if all(sample.role != "background" for sample in settings.samples.values()):
            raise ConfigError(
                "dilepton.samples has no sample of role background to train on. Add one."
            )
        table_settings = _build_table_settings(config, settings)
        locator = replace(locator, table_settings=table_settings)
        skim, located = {"channel": "dilepton", "min_ht": settings.min_ht}, {}
        for name, sample in settings.samples.items():
            located[name] = locator.list_sources("dilepton.samples", name, sample, skim)
        pools = {name: _get_weight_pool(name, sample) for name, sample in settings.samples.items()}
        all_sources = apply_sample_choices(located, pools)
        sources = {name: list_nonempty(all_sources[name]) for name in all_sources}
        features = DileptonFeatures.from_sources(settings, table_settings, sources)
        for name, sample in settings.samples.items():
            if sample.cross_section_pb and sample.role != "unlabelled":
                check_role_totals(name, all_sources[name], "Write one file for each label.")
            for source in sources[name]:
                _check_source(name, source, settings)
        _check_common_scale(settings, sources)
        groups = {name: _get_label_group(settings.samples[name], sources[name]) for name in sources}
        check_no_repeated_files(sources, groups)
        cuts = DILEPTON.format_cuts(min_ht=settings.min_ht) if settings.paper_cuts else {}
        common = {"layout": "dilepton", "features": features.names, "cuts": cuts}
        shards: dict[str, dict[str, Shard]] = {name: {} for name in sources}
        for name, sample in settings.samples.items():
            param = {**common, "settings": asdict(table_settings), "role": sample.role}
            for source in all_sources[name]:
                shards[name] |= iter_source_shards(source, _SHARD_EVENTS, DILEPTON_STAGES, param)
        return cls(settings, SampleShards("dilepton", paths, shards), features)

    @property
    def background_names(self) -> list[str]:
        samples = self.settings.samples
        return sorted(name for name in samples if samples[name].role == "background")

    @property
    def names(self) -> list[str]:
        """All samples, the background first."""
        return list(dict.fromkeys([*self.background_names, *self.settings.samples]))

    @property
    def event_count(self) -> int:
        return self.shards.count_events(self.settings.samples)

    @property
    def dataset(self) -> dict[str, object]:
        return {"luminosity": self.settings.luminosity, "features": self.features.names}

    @property
    def slim_tables(self) -> dict[str, list[str]]:
        """The samples in each slim table: all background in one, as in the public data."""
        if not self.features.has_paper_layout:
            return {}
        background = self.background_names
        others = {name: [name] for name in self.names if name not in background}
        return {"background": background} | others

    def get_sample_specs(self, names: Iterable[str]) -> dict[str, dict[str, object]]:
        """What a job needs to read and weight these samples."""
        conventions = {self.settings.samples[name].gen_xsec for name in self.background_names}
        conventions.discard(None)
        return {
            name: self.settings.samples[name].model_dump(include=_WEIGHTING_KEYS)
            | {
                "shards": self.shards.list_feature_paths([name]),
                "luminosity": self.settings.luminosity,
                "background_gen_xsec": next(iter(conventions)) if len(conventions) == 1 else None,
            }
            for name in names
        }
