"""The grid of the weakly supervised study: one point for each training job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kitchensink._schema.fields import ADAPTIVE
from kitchensink.errors import ConfigError
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.samples import DijetSampleSection
from kitchensink.planning.config.weak import GridSection, WeakSection
from kitchensink.templates import TEMPLATES

MAX_POINTS = 100_000

type Injection = int | Literal["adaptive"]  # an adaptive job chooses and trains several


class GridPoint(NamedTuple):
    template: str
    signal: str
    feature_set: str
    injection: Injection


@dataclass(frozen=True)
class WeakGrid:
    """The axes of the grid. Regret compares `feature_sets` over `signals`."""

    settings: WeakSection
    samples: Mapping[str, DijetSampleSection]
    signals: Sequence[str]
    feature_sets: Sequence[str]

    @property
    def weak_templates(self) -> list[str]:
        return [name for name in self.settings.templates if not TEMPLATES[name].is_supervised]

    @property
    def appendix_signals(self) -> Sequence[str]:
        appendix = self.settings.appendix
        return (appendix.signals or self.signals) if appendix.feature_sets else []

    def _get_overrides(self, signal: str, feature_set: str) -> GridSection | None:
        return self.settings.grids.get(signal, {}).get(feature_set)

    def get_repeats(self, signal: str, feature_set: str) -> int:
        overrides = self._get_overrides(signal, feature_set)
        return (overrides.repeats if overrides else None) or self.settings.repeats

    def _list_injections(self, template: str, signal: str, feature_set: str) -> Sequence[Injection]:
        overrides = self._get_overrides(signal, feature_set)
        entry = overrides.templates.get(template) if overrides else None
        if TEMPLATES[template].is_supervised:
            return [] if entry is False else [0]
        default = self.samples[signal].injections or self.settings.injections
        injections = entry if isinstance(entry, list | str) else default
        return [ADAPTIVE] if injections == ADAPTIVE else sorted(injections)

    def _list_curves(self) -> list[tuple[str, str, str]]:
        """Each combination of template, signal and feature set that is trained."""
        curves = [
            (template, signal, feature_set)
            for template in self.settings.templates
            for signal in self.signals
            for feature_set in self.feature_sets
        ]
        curves += [
            (self.weak_templates[0], signal, feature_set)
            for signal in self.appendix_signals
            for feature_set in self.settings.appendix.feature_sets
        ]
        supervised = [name for name in TEMPLATES if TEMPLATES[name].is_supervised]
        for signal, by_feature_set in self.settings.grids.items():
            for feature_set, overrides in by_feature_set.items():
                config_key = f"weak.grids.{signal}.{feature_set}"
                # Regret is undefined for a template that only some of its pairs have.
                if signal in self.signals and feature_set in self.feature_sets:
                    valid_names = [*self.weak_templates, *supervised]
                    check_names(config_key, overrides.templates, valid_names, "in weak.templates")
                curves += [(template, signal, feature_set) for template in overrides.templates]
                if not any(curve[1:] == (signal, feature_set) for curve in curves):
                    raise ConfigError(
                        f"{config_key} trains nothing. Give it a template's injections."
                    )
        return curves

    def list_points(self) -> list[GridPoint]:
        injections = {curve: self._list_injections(*curve) for curve in self._list_curves()}
        if (point_count := sum(map(len, injections.values()))) > MAX_POINTS:
            raise ConfigError(
                f"`weak` has {point_count} combinations of template, signal, feature set and "
                f"injection, and the limit is {MAX_POINTS}. Use fewer, or split the run."
            )
        return [GridPoint(*curve, value) for curve in injections for value in injections[curve]]
