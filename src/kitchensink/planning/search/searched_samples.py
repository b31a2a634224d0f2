"""The samples and the blinding of a search, whether it has one mass or several channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kitchensink.errors import ConfigError, InputError
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.root import Config
from kitchensink.planning.config.search import SAMPLE_CATEGORIES, SearchSection
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.inputs.column_catalog import FileColumns
from kitchensink.planning.inputs.mass_ranges import MassRequirement
from kitchensink.planning.inputs.shards import SampleShards
from kitchensink.planning.search.search_blinding import UNBLIND_COMMANDS, find_unblinding_time
from kitchensink.planning.search.search_validation import get_validation_name


def select_data(settings: SearchSection, samples: DijetSamples) -> dict[str, list[str]]:
    """The samples of each kind."""
    data, searchable = {}, samples.list_by_role("unlabelled", "background")
    for stage, key, default_role in (
        ("search", "samples", "unlabelled"),
        ("closure", "closure_samples", "background"),
    ):
        names = getattr(settings, key)
        data[stage] = samples.list_by_role(default_role) if names is None else sorted(names)
        check_names(f"search.{key}", data[stage], searchable, "unlabelled or background")
    if not any(data.values()):
        raise ConfigError("`search` needs a sample of role unlabelled, or search.samples.")
    if settings.validation:
        data["validation"] = list(map(get_validation_name, data["search"]))
    return data


def _check_disabled_tests(names: Sequence[str]) -> None:
    if names:  # the tests' modules are slow to import
        from kitchensink.search.hypothesis_tests import list_test_names

        check_names("search.disabled_tests", names, list_test_names(), "a test")


def _check_category_column(name: str, files: Sequence[FileColumns]) -> None:
    for file in files:
        if name.lower() not in map(str.lower, file.excluded):
            raise InputError(
                f"{file.path} has no column {name}, which search.categories names. Correct the "
                "name, define it under `columns`, or use `categories: samples`. A histogram's own "
                "categories need no key."
            )


def _list_simulated(config: Config) -> list[str]:
    names = [
        name
        for name, sample in config.samples.items()
        if sample.role != "unlabelled" or sample.simulate
    ]
    return [*names, *map(get_validation_name, names)]


@dataclass(frozen=True)
class SearchedSamples:
    """A `stage` is "search", "closure" or, with a validation region, "validation"."""

    settings: SearchSection
    seed: int
    shards: SampleShards
    data: Mapping[str, list[str]]  # the searched samples of each kind
    signal: list[str]  # the injected sample, if any
    simulated: list[str]  # the samples that are not recorded data
    mass_requirements: list[MassRequirement]
    is_blind: bool  # whether the results on the searched samples are withheld
    unblinding_time: str | None  # None unless a record of it exists, or this run creates one
    frozen_settings: Mapping[str, object]  # those that unblinding freezes, as they are now

    @staticmethod
    def plan_fields(
        config: Config, settings: SearchSection, samples: DijetSamples, is_unblinding: bool
    ) -> dict[str, Any]:
        """Return all fields but `mass_requirements` and `frozen_settings`."""
        data = select_data(settings, samples)
        signal = [settings.injection.signal] if settings.injection else []
        check_names("search.injection.signal", signal, samples.list_by_role("signal"), "a signal")
        _check_disabled_tests(settings.disabled_tests)
        for column in settings.category_roles:
            files = [file for name in data["search"] for file in samples.columns.by_sample[name]]
            _check_category_column(column, files)
        time = find_unblinding_time(config, samples.shards, data["search"], is_unblinding)
        return {
            "settings": settings,
            "seed": config.seed,
            "shards": samples.shards,
            "data": data,
            "signal": signal,
            "simulated": _list_simulated(config),
            "is_blind": settings.blind and not time,
            "unblinding_time": time,
        }

    @property
    def stages(self) -> list[str]:
        return [stage for stage, names in self.data.items() if names]

    def check_unblinded(self, subject: str) -> None:
        """Raise ConfigError while the analysis is blind. `subject` names what was requested."""
        if self.is_blind:
            raise ConfigError(
                f"The analysis is blind (search.blind), so it withholds {subject}. To freeze the "
                f"settings and unblind, run {UNBLIND_COMMANDS}."
            )

    def get_origin_columns(self, stage: str) -> dict[str, object]:
        """The columns of the result table that say what was searched."""
        injected_count = self.get_mixture(stage)["n_signal"]
        region = {"is_validation_region": True} if stage == "validation" else {}
        return (
            {
                "is_simulation": any(name in self.simulated for name in self.data[stage]),
                "injected_signal": self.signal[0] if injected_count else "",
                "injected_events": injected_count,
            }
            | self.select_settings("mass_label", "mass_unit")
            | region
        )

    def list_inputs(self, stage: str) -> dict[str, list[str]]:
        return {
            "data": self.shards.list_feature_paths(self.data[stage]),
            "signal": self.shards.list_feature_paths(self.signal if stage == "search" else []),
        }

    def get_mixture(self, stage: str) -> dict[str, object]:
        """The arguments of load_search_events."""
        injection = self.settings.injection
        signal_count = injection.events if injection and stage == "search" else 0
        mixture: dict[str, object] = {"n_signal": signal_count, "seed": self.seed}
        if self.settings.categories == SAMPLE_CATEGORIES and stage != "closure":
            mixture["categories"] = {
                path: label
                for label, name in zip(self.data["search"], self.data[stage], strict=True)
                for path in self.shards.list_feature_paths([name])
            }
        return mixture

    def select_settings(self, *keys: str) -> dict[str, object]:
        return self.settings.model_dump(include=set(keys))
