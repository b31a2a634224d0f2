"""The channels of a search, and the jobs that scan them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kitchensink._utils.seeds import compute_digest
from kitchensink.errors import ConfigError
from kitchensink.planning import figures
from kitchensink.planning.code_hashes import CodeHashes
from kitchensink.planning.config.limits import LimitsSection
from kitchensink.planning.config.root import Config
from kitchensink.planning.config.search import SearchSection
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.inputs.mass_ranges import MassRequirement
from kitchensink.planning.inputs.sample_choices import list_nonempty
from kitchensink.planning.search.limits_study import MODEL_INDEPENDENT, MODEL_INDEPENDENT_FIGURE
from kitchensink.planning.search.search_blinding import collect_frozen_settings
from kitchensink.planning.search.searched_samples import SearchedSamples
from kitchensink.search.channels.catalog import resolve_channels
from kitchensink.search.options import SearchOptions
from kitchensink.weak.recipes import get_recipe

CHANNEL_TABLES = ["channels", "channel_windows", "known_particles"]
LIMIT_TABLES = ["channel_limits", MODEL_INDEPENDENT]
_MAX_JOBS = 16  # of each kind of search
_MIN_JOB_WORK = 200_000  # channels times events, so that a job outlasts its start
_SINGLE_MASS_KEYS = (
    *("weak", "comparison", "reach", "review", "features.extra", "networks"),
    *("search.feature_set", "search.scored_signals"),
    *("limits.signals", "limits.varied_samples", "limits.theory"),
)


def check_channel_config(config: Config) -> None:
    """Refuse the keys that need a single mass beside `channels`, and `objects` without them."""
    if not config.channels:
        if config.objects:
            raise ConfigError("`objects` applies only to `channels`. Add `channels: auto`.")
        return
    values = config.to_dict()
    for key in _SINGLE_MASS_KEYS:
        section, _, name = key.rpartition(".")
        value = ((values.get(section) or {}) if section else values).get(name)
        if value or (value is not None and not section):
            raise ConfigError(
                f"{key} needs a search of one mass, and the config has `channels`. Remove it, or "
                "move it to a config without `channels`."
            )
    for name, value in config.limits.uncertainties if config.limits else ():
        if value and name != "luminosity":
            raise ConfigError(
                f"limits.uncertainties.{name} applies to signal samples, and `channels` has only "
                "model-independent limits. Remove it."
            )
    for name, sample in config.samples.items():
        if sample.simulate or sample.public or sample.slim:
            raise ConfigError(
                f"samples.{name} uses `simulate`, `public` or `slim`, which select dijets. With "
                "`channels`, give its `files` alone."
            )


def hash_software(code_hashes: CodeHashes, config: Config) -> str:
    """Hash the code between the input files and the result of the config's search."""
    software = code_hashes.hash_search_software()
    if not config.channels:
        return software
    scripts = ("scan_channels", "summarise_channels")
    return compute_digest(software, [*map(code_hashes.hash_script, scripts)])


@dataclass(frozen=True)
class ChannelStudy(SearchedSamples):
    """The plan reads no event: each job finds the populated masses of its own channels."""

    channels: Mapping[str, dict[str, Any]]  # each a ChannelSection
    table_settings: Mapping[str, object]  # the fields of an ObjectTable, but its events
    limits: LimitsSection | None
    has_named_channels: bool

    @classmethod
    def from_config(
        cls, config: Config, settings: SearchSection, samples: DijetSamples, is_unblinding: bool
    ) -> ChannelStudy:
        assert config.channels is not None
        fields = cls.plan_fields(config, settings, samples, is_unblinding)
        data, signal = fields["data"], fields["signal"]
        get_recipe(settings.recipe)
        names = [name for group in (*data.values(), signal) for name in group]
        searched = data["search"] or data["closure"]
        ordered = list_nonempty(samples.shards.list_sources(dict.fromkeys([*searched, *names])))
        files = [source.metadata for source in ordered]
        channels = resolve_channels(config.channels, files)
        patterns = ["large_jet*"] if files[0]["objects"] else ["*"]
        samples.columns.find_shared(searched, names).check_complete(
            {"columns": patterns, "draw": []}
        )
        table = {"shared_features": files[0]["layout"]["shared_features"]}
        return cls(
            **fields,
            mass_requirements=[MassRequirement(names, None)],
            frozen_settings=collect_frozen_settings(config, [*data["search"], *signal], {}),
            channels={name: channel.to_dict() for name, channel in channels.items()},
            table_settings=table | {"radius": config.jets.radius},
            limits=config.limits,
            has_named_channels=not isinstance(config.channels, str),
        )

    @property
    def groups(self) -> dict[str, dict[str, dict[str, Any]]]:
        """The channels of each job, by the value of the wildcard `group`."""
        items = list(self.channels.items())
        work = len(items) * self.shards.count_events(self.data["search"] or self.data["closure"])
        count = min(len(items), _MAX_JOBS, math.ceil(work / _MIN_JOB_WORK))
        return {f"{index + 1}of{count}": dict(items[index::count]) for index in range(count)}

    @property
    def scanner_settings(self) -> dict[str, object]:
        """What `load_scanner` needs beside the events."""
        options = self.select_settings(*SearchOptions.model_fields)
        return {"table": self.table_settings, "options": options, "unit": self.settings.mass_unit}

    @property
    def limit_stage(self) -> str:
        """The searched samples: those of the closure test, if there are no others."""
        return "search" if self.data["search"] else "closure"

    @property
    def targets(self) -> dict[str, list[str]]:
        paths = self.shards.paths
        outputs = [*map(paths.get_table, LIMIT_TABLES), paths.get_figure(MODEL_INDEPENDENT)]
        return {"limits": outputs} if self.limits else {}

    @property
    def figures(self) -> list[figures.Figure]:
        """The map of all channels, and the figures of a search for the best one."""
        maps = [
            figures.Figure(
                f"{stage}_channel_map",
                figures.SEARCH,
                "channels.channel_map",
                [f"{stage}_{name}" for name in ("channel_windows", "known_particles", "result")],
                {},
            )
            for stage in self.stages
        ]
        limits = [MODEL_INDEPENDENT_FIGURE] if self.limits else []
        return [*maps, *figures.iter_search_figures(self), *limits]
