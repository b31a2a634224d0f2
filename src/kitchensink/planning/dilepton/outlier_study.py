"""The jobs of the semi-supervised detectors on one data set: dileptons, or a dijet feature set.

Scores are stored in blocks. A deep detector has one for each setting, with all of its models. Any
other has one for each model, with all of its settings.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kitchensink.errors import ConfigError
from kitchensink.planning.config.comparison import ComparisonSection
from kitchensink.planning.config.dilepton import DileptonSection
from kitchensink.planning.config.root import Config
from kitchensink.planning.dijet.feature_sets import FeatureSets
from kitchensink.planning.dijet.weak_study import WeakStudy
from kitchensink.planning.dilepton.detectors import build_detector_spec
from kitchensink.planning.dilepton.dilepton_samples import DileptonSamples
from kitchensink.planning.paths import OutputPaths


@dataclass(frozen=True)
class OutlierStudy:
    directory: str
    detectors: Mapping[str, Mapping[str, Any]]
    model_count: int
    seed: int
    event_count: int
    features: Sequence[str]

    @property
    def collection(self) -> dict[str, int]:
        return {"models": self.model_count, "seed": self.seed}

    def is_deep(self, detector: str) -> bool:
        return "space" in self.detectors[detector]

    def list_blocks(self, detector: str) -> list[str]:
        """A setting's block is named by its value, so that adding a value renames no other."""
        if self.is_deep(detector):
            return [f"setting-{value}" for value in self.detectors[detector]["values"]]
        return [f"model-{model}" for model in range(self.model_count)]

    def get_block_paths(self, stage: str) -> dict[str, list[str]]:
        """By detector, the blocks of `stage`: collections, scores or tests."""
        return {
            name: [
                f"{self.directory}/{stage}/{name}/{block}.npz" for block in self.list_blocks(name)
            ]
            for name in self.detectors
            if stage != "collections" or self.is_deep(name)
        }

    def list_block_paths(self, stage: str) -> list[str]:
        return [path for paths in self.get_block_paths(stage).values() for path in paths]

    def get_tuning_spec(self, detector: str, setting: str) -> dict[str, object]:
        """The Optuna study of one value of a deep detector's scanned hyperparameter."""
        description = self.detectors[detector]
        index = self.list_blocks(detector).index(f"setting-{setting}")
        common = {
            key: description[key] for key in ("algorithm", "space", "trials", "prune", "procedure")
        }
        return {**common, "fixed": description["fixed"][index], **self.collection}

    def estimate_tuning_minutes(self, detector: str) -> float:
        """For the largest networks of the paper's space, if each trains for 200 epochs at most."""
        description = self.detectors[detector]
        epoch_count = min(200, max(fixed["max_epochs"] for fixed in description["fixed"]))
        pass_count = (description["trials"] / self.model_count + 1) * epoch_count
        return min(2800, pass_count * self.event_count / 1e6)

    def estimate_memory_mb(self, detector: str | None = None) -> float:
        """For the events, and for one block of the scores of `detector`."""
        row_count = 0
        if detector is not None:
            setting_count = len(self.detectors[detector]["values"])
            row_count = self.model_count if self.is_deep(detector) else setting_count
        return self.event_count * (20 * len(self.features) + 12 * row_count + 100) / 1e6


def plan_outlier_studies(
    config: Config,
    paths: OutputPaths,
    feature_sets: FeatureSets,
    weak: WeakStudy | None,
    dilepton: DileptonSamples | None,
) -> dict[str, OutlierStudy]:
    """The studies by data set: "dilepton", and "dijet-<feature set>" for the comparison."""
    studies = {}

    def add_study(dataset: str, config_key: str, event_count: int, features: Sequence[str]) -> None:
        section: DileptonSection | ComparisonSection = getattr(config, config_key)
        detectors = {
            name: build_detector_spec(f"{config_key}.detectors.{name}", name, settings.to_dict())
            for name, settings in section.detectors.items()
        }
        directory = f"{paths.directory}/outliers/{dataset}"
        studies[dataset] = OutlierStudy(
            directory, detectors, section.models, config.seed, event_count, features
        )

    if dilepton:
        add_study("dilepton", "dilepton", dilepton.event_count // 2, dilepton.features.names)
    if config.comparison:
        if not weak:
            raise ConfigError("`comparison` uses the events of the `weak` section. Add one.")
        event_count = weak.sizes.test_background_events + weak.sizes.template_events
        for name in config.comparison.feature_sets:
            resolved = feature_sets.resolve_set("comparison.feature_sets", name, weak.columns)
            add_study(f"dijet-{name}", "comparison", event_count, resolved["columns"])
    return studies
