"""The windows and samples of a search, and of its closure test."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from kitchensink.errors import ConfigError, InputError
from kitchensink.features.column_report import ColumnReport
from kitchensink.features.names import add_ratio_names
from kitchensink.features.networks.names import add_score_columns
from kitchensink.features.sets import resolve_search_default
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.root import Config
from kitchensink.planning.config.search import SearchSection
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.inputs.column_catalog import FileColumns, SharedColumns
from kitchensink.planning.inputs.mass_ranges import MassRequirement
from kitchensink.planning.search.search_blinding import (
    collect_frozen_settings,
)
from kitchensink.planning.search.searched_samples import SearchedSamples
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.options import HypothesisOptions

if TYPE_CHECKING:
    from kitchensink.weak.classifier import ClassifierSettings, FeatureSetSettings


def _build_hypotheses(settings: SearchSection) -> dict[str, list[Hypothesis]]:
    try:
        groups = sorted(settings.build_hypotheses())
    except ConfigError as error:
        raise ConfigError(f"The config's search: {error}") from None
    return {f"{group[0].center:.10g}": group for group in groups}


def _resolve_default_features(columns: SharedColumns) -> FeatureSetSettings:
    columns.check_complete(None)
    if not columns.stored:
        return {"columns": [], "always": [], "draws": []}  # only the inclusive fit runs
    return cast("FeatureSetSettings", resolve_search_default(columns.stored))


def _may_have_weights(name: str, samples: DijetSamples) -> bool:
    """A generated file has no stamp, and its weights are unknown while planning."""
    return bool(samples.normalisations[name]["cross_section_pb"]) or any(
        source.weight_name or not source.stamp for source in samples.shards.list_sources([name])
    )


def check_features(
    subject: str, files: Sequence[FileColumns], feature_set: FeatureSetSettings
) -> None:
    for file in files:
        available = set(add_ratio_names(list(file.features)))
        if missing := [name for name in feature_set["columns"] if name not in available]:
            reason = file.excluded.get(missing[0])
            raise InputError(
                f"{subject}: {file.path} lacks the search's feature {missing[0]}"
                + (f" (there: {reason})" if reason else "")
                + ". Add the column, or give it the role `feature` in column_roles."
            )


@dataclass(frozen=True)
class SearchStudy(SearchedSamples):
    """The search of one mass."""

    # The narrow hypothesis and any wide one, by the value of the wildcard `center`.
    hypothesis_groups: Mapping[str, list[Hypothesis]]
    feature_set: FeatureSetSettings
    columns: ColumnReport
    classifier: ClassifierSettings
    may_have_weights: bool

    @classmethod
    def from_config(
        cls,
        config: Config,
        settings: SearchSection,
        samples: DijetSamples,
        is_unblinding: bool = False,
    ) -> SearchStudy:
        fields = cls.plan_fields(config, settings, samples, is_unblinding)
        data, signal, sets = fields["data"], fields["signal"], samples.feature_sets
        names = [*data["search"], *data["closure"]]
        groups = _build_hypotheses(settings)
        regions = [group[0].list_windows()[0].signal_region for group in groups.values()]
        requirements = [
            MassRequirement(
                [*names, *data.get("validation", [])],
                None,
                skim_range=(regions[0][0], regions[-1][1]),
            ),
            MassRequirement([*signal, *settings.scored_signals], None),
        ]
        columns = samples.columns.find_shared(data["search"] or names, [*names, *signal])
        set_name = settings.feature_set
        if set_name is None and "random" in config.feature_sets:
            set_name = next(iter(sets.filter_resolvable(["random"], columns)), None)
        if set_name:
            feature_set = sets.resolve_set("search.feature_set", set_name, columns)
            feature_set["columns"] = add_score_columns(feature_set["columns"], columns.stored)
        else:
            feature_set = _resolve_default_features(columns)
        signals = samples.list_by_role("signal")
        check_names("search.scored_signals", settings.scored_signals, signals, "a signal")
        for name in settings.scored_signals:
            check_features(
                f"Sample {name} in search.scored_signals",
                samples.columns.by_sample[name],
                feature_set,
            )
        for name in data.get("validation", []):
            check_features("search.validation", samples.columns.by_sample[name], feature_set)
        classifier = sets.resolve_classifier(set_name, settings.members, settings.recipe)
        overrides = {
            key: value
            for key, value in sets.definitions.get(set_name or "", {}).items()
            if key in classifier
        }
        return cls(
            **fields,
            hypothesis_groups=groups,
            mass_requirements=requirements,
            feature_set=feature_set,
            columns=columns.build_report(feature_set["columns"]),
            classifier=classifier,
            may_have_weights=any(_may_have_weights(name, samples) for name in names),
            frozen_settings=collect_frozen_settings(
                config, [*data["search"], *signal], {**feature_set, **overrides}
            ),
        )

    @property
    def hypotheses(self) -> dict[str, Hypothesis]:
        """The narrow hypotheses."""
        return {center: group[0] for center, group in self.hypothesis_groups.items()}

    def get_mixture(self, stage: str) -> dict[str, object]:
        """The arguments of load_search_events. A weighted sample keeps only `mass_range`."""
        # Low masses have the largest weights and would cost most events, so they stop at the
        # classifier's sidebands. The inclusive fit takes that for the start of the data.
        low = min(h.list_windows()[0].mass_range[0] for h in self.hypotheses.values())
        mass_range = low, sys.float_info.max
        return super().get_mixture(stage) | {"mass_range": mass_range}

    def get_training_mixture(self, stage: str) -> dict[str, object]:
        """Like get_mixture, but independent of the hypotheses unless events may have weights."""
        return self.get_mixture(stage) | ({} if self.may_have_weights else {"mass_range": None})

    @property
    def test_settings(self) -> dict[str, object]:
        """The first argument of SearchSettings.from_config."""
        options = self.select_settings(*HypothesisOptions.model_fields)
        return {"classifier": self.classifier, "options": options}

    def estimate_codes_mb(self, stage: str) -> float:
        """The size of the bin codes, if a window held every event."""
        column_count = len(self.feature_set["columns"]) + 50
        return self.shards.count_events(self.data[stage]) * column_count / 1e6
