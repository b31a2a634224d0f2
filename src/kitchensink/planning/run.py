"""The plan of a run: the immutable parts that the rules read, built and checked at start-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kitchensink.errors import ConfigError
from kitchensink.planning import figures
from kitchensink.planning.code_hashes import CodeHashes
from kitchensink.planning.config.loading import load_config
from kitchensink.planning.config.root import Config
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.dijet.weak_study import WeakStudy
from kitchensink.planning.dilepton.dilepton_samples import DileptonSamples
from kitchensink.planning.dilepton.outlier_study import OutlierStudy, plan_outlier_studies
from kitchensink.planning.figures import Figure
from kitchensink.planning.inputs.mass_ranges import MassRanges, MassRequirement
from kitchensink.planning.inputs.signal_grids import select_signals
from kitchensink.planning.inputs.sources import SourceLocator, collect_simulations
from kitchensink.planning.paths import OutputPaths
from kitchensink.planning.plugins import load_plugin
from kitchensink.planning.search.blinding_gates import BlindingGates
from kitchensink.planning.search.channel_study import (
    ChannelStudy,
    check_channel_config,
    hash_software,
)
from kitchensink.planning.search.limits_study import LimitsStudy
from kitchensink.planning.search.reach_study import ReachStudy
from kitchensink.planning.search.search_study import SearchStudy
from kitchensink.planning.search.search_validation import add_validation_samples
from kitchensink.planning.search.searched_samples import SearchedSamples, select_data
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.simulation.plan import Simulation


def _list_mass_requirements(
    dijet: DijetSamples, studies: Sequence[WeakStudy | SearchedSamples | LimitsStudy | ReachStudy]
) -> list[MassRequirement]:
    """Return the mass ranges that `studies` need, or each sample's full range without any."""
    if studies:
        return [requirement for study in studies for requirement in study.mass_requirements]
    first_sources = {name: dijet.shards.list_sources([name])[0] for name in dijet.settings}
    return [
        MassRequirement([name], source.metadata.get("header", {}).get("mass_range"))
        for name, source in first_sources.items()
    ]


@dataclass(frozen=True, init=False)
class Run:
    """The plan for `raw_config`, which was merged from `files` and the --config `arguments`.

    `root` is the directory of the Snakefile. A study that the config does not enable is None.
    With `is_unblinding`, the run is planned as unblinded, although it has no record of that yet.
    `unblinding_reason` is the user's reason to unblind whatever the control results show.
    """

    config: Config
    paths: OutputPaths
    code_hashes: CodeHashes
    locator: SourceLocator
    simulations: Mapping[str, Simulation]
    dijet: DijetSamples
    dilepton: DileptonSamples | None
    weak: WeakStudy | None
    search: SearchStudy | None
    channels: ChannelStudy | None  # which takes the place of `search`
    gates: BlindingGates | None
    limits: LimitsStudy | None
    reach: ReachStudy | None
    mass_ranges: MassRanges
    outliers: Mapping[str, OutlierStudy]
    figures: Sequence[Figure]

    def __init__(
        self,
        raw_config: Mapping[str, object],
        root: str | Path,
        files: Iterable[str] = (),
        arguments: Iterable[str] = (),
        is_unblinding: bool = False,
        unblinding_reason: str = "",
    ) -> None:
        config = load_config(raw_config, files, arguments)
        check_channel_config(config)
        plugins = [load_plugin(path) for path in config.plugins]
        store = ProvenanceStore.from_name(config.name)
        paths, code_hashes = (
            OutputPaths(str(store.directory)),
            CodeHashes(Path(root, "scripts"), plugins),
        )
        locator = SourceLocator.from_config(config, Path(root), plugins)
        dijet = DijetSamples.from_config(config, locator, paths)
        sources = list(dijet.shards.list_sources(config.samples))
        weak, search, dilepton, all_figures = None, None, None, list[Figure]()
        if config.weak:
            weak = WeakStudy.from_config(config, config.weak, dijet)
            all_figures += figures.iter_weak_figures(weak.grid)
        if config.dilepton:
            dilepton = DileptonSamples.from_config(config, config.dilepton, locator, paths)
            sources += dilepton.shards.list_sources(config.dilepton.samples)
        outliers = plan_outlier_studies(config, paths, dijet.feature_sets, weak, dilepton)
        if dilepton:
            all_figures += figures.iter_dilepton_figures(dilepton, outliers["dilepton"])
        channels, gates, limits, reach = None, None, None, None
        if config.search:
            if config.search.validation:
                searched = select_data(config.search, dijet)["search"]
                dijet = add_validation_samples(config, dijet, searched, locator)
            study: SearchedSamples
            if config.channels:
                study = channels = ChannelStudy.from_config(
                    config, config.search, dijet, is_unblinding
                )
                all_figures += channels.figures
            else:
                study = search = SearchStudy.from_config(
                    config, config.search, dijet, is_unblinding
                )
            software = hash_software(code_hashes, config) if is_unblinding else ""
            gates = BlindingGates.from_search(
                store,
                study,
                dijet,
                dilepton.shards if dilepton else None,
                software,
                unblinding_reason,
            )
        elif config.limits or config.reach or config.channels:
            section = next(
                name for name in ("limits", "reach", "channels") if getattr(config, name)
            )
            raise ConfigError(f"`{section}` needs a `search` section. See config/README.md.")
        if search:
            all_figures += figures.iter_search_figures(search)
            if config.limits:
                limits = LimitsStudy.from_config(config, config.limits, dijet, search)
                all_figures += limits.figures
            if config.reach:
                reach = ReachStudy.from_config(config, config.reach, dijet, search, limits)
                all_figures += reach.figures
        if is_unblinding and not (config.search and study.data["search"]):
            raise ConfigError(
                "There is nothing to unblind, since the config searches no sample. Give the "
                "analysis's config with --configfile."
            )
        if not config.samples and not config.dilepton:
            raise ConfigError(
                "The config has no `samples` and no `dilepton` section. See config/README.md."
            )
        studies = [item for item in (weak, search, channels, limits, reach) if item]
        requirements = _list_mass_requirements(dijet, studies)
        if config.review and config.review.signals:
            signals = select_signals(config.samples, "review.signals", config.review.signals)
            requirements.append(MassRequirement(list(signals), None))
        vars(self).update(
            config=config,
            paths=paths,
            code_hashes=code_hashes,
            locator=locator,
            simulations=collect_simulations(sources),
            dijet=dijet,
            dilepton=dilepton,
            weak=weak,
            search=search,
            channels=channels,
            gates=gates,
            limits=limits,
            reach=reach,
            mass_ranges=MassRanges.from_requirements(requirements, dijet.shards, config.jets),
            outliers=outliers,
            figures=all_figures,
        )

    @property
    def searched(self) -> SearchedSamples | None:
        """The samples and the blinding of the search, of one mass or of channels."""
        return self.search or self.channels

    def simulated(self) -> list[str]:
        """The paths of all simulated files."""
        directory = self.locator.simulation_directory
        return [
            path
            for entry in self.simulations.values()
            for path in entry.list_shard_paths(directory)
        ]
