"""The plan of the expected reach of a search."""

from collections.abc import Mapping
from dataclasses import dataclass

from kitchensink.errors import ConfigError
from kitchensink.planning.config.reach import ReachSection
from kitchensink.planning.config.root import Config
from kitchensink.planning.dijet.dijet_samples import DijetSamples
from kitchensink.planning.figures import Figure
from kitchensink.planning.inputs.mass_ranges import MassRequirement
from kitchensink.planning.inputs.signal_grids import SignalPoint, select_signals
from kitchensink.planning.search.limits_study import LimitsStudy, check_signal_files
from kitchensink.planning.search.search_study import SearchStudy

CATEGORY = "Reach"
TABLES = ["reach", "reach_experiments"]
_INJECTION_COUNT = 8  # an upper estimate for one signal


def _select_simulation(
    settings: ReachSection, samples: DijetSamples, search: SearchStudy
) -> list[str]:
    """The closure samples, unless some are recorded data, which could hold an excess."""
    names = search.data["closure"]
    if not search.data["search"]:
        return names  # nothing is searched, so nothing can be revealed
    if settings.background == "pseudo_data":
        return []
    if names and all(samples.settings[name].role == "background" for name in names):
        return names
    if settings.background == "simulation":
        raise ConfigError(
            "reach.background is simulation, which needs search.closure_samples of role "
            "background. Add such a sample, or set it to auto."
        )
    return []


@dataclass(frozen=True)
class ReachStudy:
    """No output shows an excess in the searched samples, so the reach may run while blind."""

    settings: ReachSection
    search: SearchStudy
    samples: DijetSamples
    signals: Mapping[str, SignalPoint]
    simulation: list[str]
    luminosity_fb: float | None

    @classmethod
    def from_config(
        cls,
        config: Config,
        settings: ReachSection,
        samples: DijetSamples,
        search: SearchStudy,
        limits: LimitsStudy | None,
    ) -> ReachStudy:
        signals = select_signals(config.samples, "reach.signals", settings.signals)
        if limits and settings.signals is None:
            signals = dict(limits.signals)
        if not signals:
            raise ConfigError("`reach` needs a sample of role signal. See docs/limits.md.")
        simulation = _select_simulation(settings, samples, search)
        luminosity = limits.settings.luminosity_fb if limits else None
        if not search.data["search"] and (
            settings.background == "pseudo_data"
            or not all(samples.normalisations[name]["cross_section_pb"] for name in simulation)
        ):
            luminosity = None  # nothing says what luminosity the background corresponds to
        for name in signals:
            check_signal_files("reach", name, luminosity, samples, search)
        return cls(settings, search, samples, signals, simulation, luminosity)

    @property
    def mass_requirements(self) -> list[MassRequirement]:
        """The search has those of the background."""
        return [MassRequirement(list(self.signals), None)]

    @property
    def figures(self) -> list[Figure]:
        return [
            Figure("reach_curves", CATEGORY, "reach.reach", ["reach"], {}),
            Figure("reach_injections", CATEGORY, "reach.reach_injections", TABLES[::-1], {}),
        ]

    @property
    def targets(self) -> dict[str, list[str]]:
        """The files of each named target, with its figures."""
        paths = self.samples.shards.paths
        figures = [paths.get_figure(figure.name) for figure in self.figures]
        return {"reach": [*map(paths.get_table, TABLES), *figures]}

    def list_inputs(self, signal: str) -> dict[str, list[str]]:
        names = {"data": self.search.data["search"], "simulation": self.simulation}
        return {
            key: self.samples.shards.list_feature_paths(samples)
            for key, samples in (names | {"signal": [signal]}).items()
        }

    def get_signal_spec(self, signal: str) -> dict[str, object]:
        """The fields of ReachSignal."""
        return {
            "name": signal,
            **self.signals[signal]._asdict(),
            "luminosity_fb": self.luminosity_fb,
        }

    def estimate_codes_mb(self) -> float:
        return max(map(self.search.estimate_codes_mb, ("search", "closure")))

    def estimate_runtime_minutes(self) -> float:
        """An upper estimate for one signal."""
        test_count = _INJECTION_COUNT * self.settings.repeats * self.settings.hypotheses
        return test_count * (
            0.2 + self.estimate_codes_mb() * self.search.classifier["members"] / 2000
        )
