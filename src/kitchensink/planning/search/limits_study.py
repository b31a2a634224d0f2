"""The plan of the upper limits of a search."""

from collections.abc import Mapping
from dataclasses import dataclass

from kitchensink.errors import ConfigError
from kitchensink.planning.config.limits import LimitsSection
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.root import Config
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.figures import Figure
from kitchensink.planning.inputs.mass_ranges import MassRequirement
from kitchensink.planning.inputs.signal_grids import SignalPoint, select_signals
from kitchensink.planning.search.search_study import SearchStudy, check_features
from kitchensink.search.limits.systematics import check_uncertainties

CATEGORY = "Limits"
TABLES = ["limits", "limit_injections", "limit_systematics", "limit_theory"]
MODEL_INDEPENDENT = "model_independent_limits"
MODEL_INDEPENDENT_FIGURE = Figure(
    MODEL_INDEPENDENT, CATEGORY, "limits.model_independent", [MODEL_INDEPENDENT], {}
)


def _list_varied_pairs(settings: LimitsSection, signal: str) -> dict[str, list[str]]:
    return {
        name: [pair.up, pair.down or signal]
        for name, pair in settings.varied_samples.get(signal, {}).items()
    }


def _select_signals(
    config: Config, settings: LimitsSection, samples: DijetSamples
) -> dict[str, SignalPoint]:
    valid_names = samples.list_by_role("signal")
    varied = {
        sample
        for signal in settings.varied_samples
        for pair in _list_varied_pairs(settings, signal).values()
        for sample in pair
        if sample != signal
    }
    for names in (settings.varied_samples, sorted(varied)):
        check_names("limits.varied_samples", names, valid_names, "a sample of role signal")
    signals = select_signals(config.samples, "limits.signals", settings.signals)
    if settings.signals is None:
        signals = {name: point for name, point in signals.items() if name not in varied}
    models = dict.fromkeys(point.model for point in signals.values())
    check_names("limits.theory", settings.theory, models, "the model of a signal with a limit")
    if settings.theory and not settings.luminosity_fb:
        raise ConfigError("limits.theory is in pb, so it needs limits.luminosity_fb.")
    return signals


def check_signal_files(
    section: str, name: str, luminosity_fb: float | None, samples: DijetSamples, search: SearchStudy
) -> None:
    """Refuse a signal of the config's `section` that lacks features, or a known acceptance."""
    files = samples.columns.by_sample[name]
    check_features(f"Sample {name} in {section}", files, search.feature_set)
    if not luminosity_fb or samples.settings[name].generated_events:
        return
    sources = samples.shards.list_sources([name])
    counted_paths = {source.path for source in sources if "event_count" in source.generator}
    for file in files:
        if file.is_table and file.path not in counted_paths:
            raise ConfigError(
                f"{file.path} is a table, which does not record how many events were generated. "
                f"Give samples.{name}.generated_events, or remove limits.luminosity_fb."
            )


@dataclass(frozen=True)
class LimitsStudy:
    """While `search.is_blind`, no output may depend on an excess in the searched samples."""

    settings: LimitsSection
    search: SearchStudy
    samples: DijetSamples
    signals: Mapping[str, SignalPoint]

    @classmethod
    def from_config(
        cls, config: Config, settings: LimitsSection, samples: DijetSamples, search: SearchStudy
    ) -> LimitsStudy:
        study = cls(settings, search, samples, _select_signals(config, settings, samples))
        for signal in study.signals:
            varied_names = settings.varied_samples.get(signal, {})
            try:
                check_uncertainties(
                    study.uncertainties, varied_names, search.feature_set["columns"]
                )
            except ConfigError as error:
                raise ConfigError(f"The config's limits: {error}") from None
            for name in study.list_samples(signal):
                check_signal_files("limits", name, settings.luminosity_fb, samples, search)
        return study

    @property
    def stage(self) -> str:
        """The searched samples: those of the closure test, if there are no others."""
        return "search" if self.search.data["search"] else "closure"

    @property
    def is_blind(self) -> bool:
        return self.stage == "search" and self.search.is_blind

    @property
    def uncertainties(self) -> dict[str, float]:
        return {name: value for name, value in self.settings.uncertainties if value}

    @property
    def mass_requirements(self) -> list[MassRequirement]:
        return [MassRequirement(self.list_samples(signal), None) for signal in self.signals]

    @property
    def figures(self) -> list[Figure]:
        figures = [
            MODEL_INDEPENDENT_FIGURE,
            Figure("upper_limits", CATEGORY, "limits.limits", ["limits", "limit_theory"], {}),
            Figure(
                "limit_injections",
                CATEGORY,
                "limits.limit_injections",
                ["limit_injections", "limits"],
                {},
            ),
        ]
        return figures if self.signals else figures[:1]

    @property
    def targets(self) -> dict[str, list[str]]:
        """The files of each named target, with its figures."""
        paths = self.samples.shards.paths
        figures = [paths.get_figure(figure.name) for figure in self.figures]
        tables = [*(TABLES if self.signals else []), MODEL_INDEPENDENT]
        return {"limits": [*map(paths.get_table, tables), *figures]}

    def list_samples(self, signal: str) -> list[str]:
        """List `signal` and its varied samples, each once."""
        pairs = _list_varied_pairs(self.settings, signal).values()
        return list(dict.fromkeys([signal, *(name for pair in pairs for name in pair)]))

    def get_signal_spec(self, signal: str) -> dict[str, object]:
        """The arguments of load_signal_model, except the features and the seed."""
        return {
            "name": signal,
            "samples": {
                name: self.samples.shards.list_feature_paths([name])
                for name in self.list_samples(signal)
            },
            "varied_pairs": _list_varied_pairs(self.settings, signal),
            "uncertainties": self.uncertainties,
        }
