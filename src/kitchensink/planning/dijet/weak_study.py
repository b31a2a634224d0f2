"""The samples, feature sets and sizes of the weakly supervised study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from kitchensink._schema.fields import ADAPTIVE
from kitchensink.errors import ConfigError, TooFewEventsError
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.root import Config
from kitchensink.planning.config.weak import WeakSection
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.dijet.weak_grid import GridPoint, WeakGrid
from kitchensink.planning.inputs.column_catalog import SharedColumns
from kitchensink.planning.inputs.mass_ranges import MassRequirement
from kitchensink.planning.inputs.signal_grids import list_nearest_signals
from kitchensink.studies.weak.samples import MAX_OUTER_RATIO, SampleSizes
from kitchensink.templates import TEMPLATES

if TYPE_CHECKING:
    from kitchensink.weak.classifier import ClassifierSettings, FeatureSetSettings

_PAPER_FEATURE_SETS = ["baseline", "subjettiness", "efp", "combined", "random"]
_ADAPTIVE_INJECTION_COUNT = 8  # an upper estimate


def _check_settings(
    settings: WeakSection, background: list[str], all_signals: list[str], signals: list[str]
) -> None:
    low, high = settings.signal_region
    if low >= high:
        raise ConfigError(f"weak.signal_region is {low:g} to {high:g}. Put the lower mass first.")
    if not background or not signals:
        raise ConfigError("`weak` needs a sample of role background and one of role signal.")
    check_names("weak.signals", signals, all_signals, "a sample of role signal")
    appendix_signals = settings.appendix.signals or []
    check_names("weak.appendix.signals", appendix_signals, signals, "one of weak.signals")
    if all(TEMPLATES[name].is_supervised for name in settings.templates):
        choices = ", ".join(name for name in TEMPLATES if not TEMPLATES[name].is_supervised)
        raise ConfigError(
            f"weak.templates has only supervised templates ({', '.join(settings.templates)}). "
            f"Add one of {choices}."
        )
    check_names("weak.grids", settings.grids, all_signals, "a signal sample")
    if settings.test_background_events <= settings.min_background_events:
        raise ConfigError(
            f"weak.test_background_events ({settings.test_background_events}) must exceed "
            f"weak.min_background_events ({settings.min_background_events})."
        )


def _check_event_total(sizes: SampleSizes, event_count: int) -> None:
    """Refuse sizes that the files cannot supply even if all their events are selected."""
    required_count = sizes.data_events + sizes.template_events + sizes.test_background_events
    if event_count < required_count:
        raise TooFewEventsError(
            f"The background samples have {event_count} events in all. weak.data_events "
            f"({sizes.data_events}), template_events ({sizes.template_events}) and "
            f"test_background_events ({sizes.test_background_events}) require {required_count} in "
            "the signal region. Lower these, or add events."
        )


@dataclass(frozen=True)
class WeakStudy:
    settings: WeakSection
    sizes: SampleSizes
    background: list[str]
    extra_background: list[str]
    all_signals: list[str]  # without a model's masses that the study does not use
    columns: SharedColumns
    resolved: Mapping[str, FeatureSetSettings]
    classifiers: Mapping[str, ClassifierSettings]  # by feature set
    grid: WeakGrid
    points: Sequence[GridPoint]
    has_comparison: bool

    @classmethod
    def from_config(cls, config: Config, settings: WeakSection, samples: DijetSamples) -> WeakStudy:
        background = samples.list_by_role("background")
        extra_background = samples.list_by_role("extra_background")
        all_signals = [name for name, sample in config.samples.items() if sample.role == "signal"]
        nearest = list_nearest_signals(config.samples, sum(settings.signal_region) / 2)
        signals = settings.signals or nearest
        _check_settings(settings, background, all_signals, signals)
        described = {*nearest, *signals, *settings.grids}
        other_samples = [*extra_background, *signals, *settings.grids]
        columns, sets = samples.columns.find_shared(background, other_samples), samples.feature_sets
        defaults = [*sets.filter_resolvable(_PAPER_FEATURE_SETS, columns), *config.feature_sets]
        compared = list(dict.fromkeys(settings.feature_sets or defaults or _PAPER_FEATURE_SETS))
        resolved = {
            name: sets.resolve_set("weak.feature_sets", name, columns)
            for name in [*compared, *settings.appendix.feature_sets]
        }
        for signal, names in settings.grids.items():
            for name in names:
                resolved[name] = sets.resolve_set(f"weak.grids.{signal}", name, columns)
        classifier = settings.members, settings.recipe, settings.engine
        grid = WeakGrid(settings, config.samples, signals, compared)
        study = cls(
            settings=settings,
            sizes=SampleSizes.from_config(settings.to_dict(), config.seed),
            background=background,
            extra_background=extra_background,
            all_signals=[name for name in all_signals if name in described],
            columns=columns,
            resolved=resolved,
            classifiers={name: sets.resolve_classifier(name, *classifier) for name in resolved},
            grid=grid,
            points=grid.list_points(),
            has_comparison=config.comparison is not None,
        )
        _check_event_total(study.required_sizes, samples.shards.count_events(study.all_background))
        return study

    @property
    def all_background(self) -> list[str]:
        return [*self.background, *self.extra_background]

    @property
    def mass_requirements(self) -> list[MassRequirement]:
        window_range = self.sizes.window.mass_range
        return [
            MassRequirement(
                self.background, None if self.uses_spectrum else window_range, window_range
            ),
            MassRequirement(self.extra_background, self.sizes.signal_region),
            MassRequirement(self.all_signals, None),
        ]

    def get_binned_mass_range(self, sample: str) -> tuple[float, float] | None:
        """The range of mJJ in which `sample` is binned, or None for all masses."""
        if sample in self.extra_background:
            return self.sizes.signal_region
        return None if self.uses_spectrum else self.sizes.window.mass_range

    def get_sizes(self, *templates: str) -> SampleSizes:
        """The sizes for `templates`: only those that use simulation need weak.template_events."""
        uses_simulation = any(TEMPLATES[name].uses_simulation for name in templates)
        return self.sizes if uses_simulation else replace(self.sizes, template_events=0)

    @property
    def required_sizes(self) -> SampleSizes:
        """The sizes for all jobs. The comparison trains on the weak.template_events."""
        if self.has_comparison:
            return self.sizes
        return self.get_sizes(*{point.template for point in self.points})

    @property
    def uses_sidebands(self) -> bool:
        return any(TEMPLATES[point.template].uses_sidebands for point in self.points)

    @cached_property
    def uses_spectrum(self) -> bool:
        return any(TEMPLATES[point.template].uses_spectrum for point in self.points)

    @property
    def largest_injections(self) -> dict[str, int]:
        """By signal, for each one that is trained on. An adaptive job needs at least 1."""
        largest: dict[str, int] = {}
        for point in self.points:
            injection = 1 if point.injection == ADAPTIVE else point.injection
            largest[point.signal] = max(injection, largest.get(point.signal, 0))
        return largest

    @property
    def metrics(self) -> dict[str, object]:
        return self.settings.model_dump(include={"data_events", "min_background_events", "targets"})

    def get_adaptive_metrics(self, injection: str) -> dict[str, object] | None:
        """The `metrics` that choose an adaptive job's injections. No other job depends on them."""
        return self.metrics if injection == ADAPTIVE else None

    def _estimate_template_count(self, template: str) -> float:
        outer_ratio = 2 * MAX_OUTER_RATIO if TEMPLATES[template].uses_spectrum else 0
        return max(self.sizes.template_events, (1.2 + outer_ratio) * self.sizes.data_events)

    def estimate_memory_mb(self, template: str, feature_set: str) -> float:
        """For one training job, which holds several copies of its codes."""
        sizes, template_count = self.sizes, self._estimate_template_count(template)
        row_count = sizes.data_events + template_count + sizes.test_background_events
        copy_count = 16 if self.settings.engine == "sklearn" else 4
        return copy_count * row_count * (len(self.resolved[feature_set]["columns"]) + 30) / 1e6

    def estimate_runtime_minutes(
        self, template: str, signal: str, feature_set: str, injection: str
    ) -> float:
        """An upper estimate for one training job."""
        resolved = self.resolved[feature_set]
        column_count = len(resolved["always"]) + sum(count for count, _ in resolved["draws"]) + 50
        row_count = self.sizes.data_events + self._estimate_template_count(template) + 100_000
        engine_factor = 100 if self.settings.engine == "sklearn" else 1
        repeats = self.grid.get_repeats(signal, feature_set)
        repeats *= _ADAPTIVE_INJECTION_COUNT if injection == ADAPTIVE else 1
        member_count = repeats * self.classifiers[feature_set]["members"]
        return engine_factor * member_count * row_count * column_count / 5e9
