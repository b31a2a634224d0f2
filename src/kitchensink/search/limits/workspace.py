"""The likelihood of a mass spectrum with a signal, as a pyhf workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from kitchensink.stats.poisson import FloatArray

type Workspace = dict[str, Any]

SIGNAL_STRENGTH, SPURIOUS_SIGNAL = "mu", "spurious_signal"
_MAX_STRENGTH = 1e5
_COEFFICIENT_BOUNDS = [1e-3, 100.0]
_MIN_RATE_FACTOR = 0.05  # of a variation that removes nearly all of the signal


def _build_modifier(name: str, modifier_type: str, data: object = None) -> dict[str, object]:
    return {"name": name, "type": modifier_type, "data": data}


def _build_shape_modifier(name: str, up: FloatArray, down: FloatArray) -> dict[str, object]:
    return _build_modifier(name, "histosys", {"hi_data": up.tolist(), "lo_data": down.tolist()})


@dataclass(frozen=True)
class LinearModel:
    """`background` times a free Bernstein polynomial in log mass, plus N times `signal`.

    It is a `SpectrumModel` near its best fit, in the form that pyhf can represent. One bin with
    `degree` None is a counting experiment.
    """

    bin_centers: FloatArray
    background: FloatArray
    signal: FloatArray  # the expected counts for N = 1
    degree: int | None  # None for a known background
    spurious_count: float = 0.0  # the N that the background can imitate, as a standard deviation
    # `signal` at plus and minus one standard deviation of each nuisance parameter.
    variations: Mapping[str, tuple[FloatArray, FloatArray]] = field(default_factory=dict)
    peaks: Sequence[FloatArray] = ()  # other peaks, each with a free normalisation

    @property
    def peak_background(self) -> float:
        """The background, with each bin weighted by its signal relative to the fullest one's."""
        return float(self.background @ self.signal / self.signal.max())

    def list_masses(self) -> list[float]:
        return self.bin_centers.tolist()

    def _split_background(self) -> FloatArray:
        """Return the terms [coefficient, bin], which sum to `background`."""
        if not self.degree:
            return self.background[None]
        log_mass = np.log(self.bin_centers)
        position = np.interp(log_mass, log_mass[[0, -1]], [0, 1])
        index = np.arange(self.degree + 1)[:, None]
        basis = comb(self.degree, index) * position**index * (1 - position) ** (self.degree - index)
        return basis * self.background

    def estimate_error(self) -> float:
        """Estimate the standard deviation of the fitted N from the Fisher information."""
        free_terms = list(self._split_background()) * (self.degree is not None)
        jacobian, error = np.array([self.signal, *free_terms, *self.peaks]), 1.0
        for _ in range(3):  # small counts add the signal's own variance
            scaled = jacobian / np.sqrt(self.background + sum(self.peaks) + error * self.signal)
            norms = np.linalg.norm(scaled, axis=1).clip(min=1e-100)
            error = np.linalg.norm(np.linalg.pinv(scaled / norms[:, None])[:, 0]) / norms[0]
        return float(np.hypot(error, self.spurious_count))

    def _build_signal_sample(self, unit: float) -> dict[str, object]:
        nominal = unit * self.signal
        modifiers = [_build_modifier(SIGNAL_STRENGTH, "normfactor")]
        for name, pair in self.variations.items():
            varied = [unit * counts for counts in pair]
            rates = [max(float(v.sum() / nominal.sum()), _MIN_RATE_FACTOR) for v in varied]
            modifiers.append(_build_modifier(name, "normsys", {"hi": rates[0], "lo": rates[1]}))
            shapes = [counts / rate for counts, rate in zip(varied, rates, strict=True)]
            if not np.allclose(shapes, nominal):
                modifiers.append(_build_shape_modifier(name, *shapes))
        return {"name": "signal", "data": nominal.tolist(), "modifiers": modifiers}

    def build_samples(self, unit: float, suffix: str) -> tuple[list[object], list[object]]:
        """Return pyhf's samples and free parameters. `suffix` ends the background's parameters."""
        samples: list[object] = [self._build_signal_sample(unit)]
        parameters: list[object] = []
        # The spurious signal is shared among the terms, and cannot make one negative.
        bump = self.spurious_count * self.signal / self.background
        terms = {f"background_{i}": term for i, term in enumerate(self._split_background())}
        peaks = {f"peak_{index}": peak for index, peak in enumerate(self.peaks)}
        for name, term in (terms | peaks).items():
            modifiers = []
            if self.degree is not None:
                modifiers.append(_build_modifier(name + suffix, "normfactor"))
                parameters.append(
                    {"name": name + suffix, "bounds": [_COEFFICIENT_BOUNDS], "inits": [1.0]}
                )
            if self.spurious_count and name in terms:
                up, down = term * (1 + bump), term / (1 + bump)
                modifiers.append(_build_shape_modifier(SPURIOUS_SIGNAL + suffix, up, down))
            samples.append({"name": name, "data": term.tolist(), "modifiers": modifiers})
        return samples, parameters

    def build_workspace(self, counts: NDArray[np.number] | None, unit: float) -> Workspace:
        return _build_workspace({"mass": self}, counts, unit)


@dataclass(frozen=True)
class CombinedModel:
    """The models of several categories, with one N and common variations of the signal."""

    parts: Mapping[str, LinearModel]

    @property
    def signal(self) -> FloatArray:
        return np.concatenate([part.signal for part in self.parts.values()])

    @property
    def variations(self) -> Mapping[str, tuple[FloatArray, FloatArray]]:
        parts = [part.variations for part in self.parts.values()]
        pairs = {name: np.hstack([part[name] for part in parts]) for name in parts[0]}
        return {name: (up, down) for name, (up, down) in pairs.items()}

    @property
    def peak_background(self) -> float:
        """The background of the counting experiment that is as sensitive to the same signal."""
        signals, backgrounds = np.transpose(
            [(part.signal.sum(), part.peak_background) for part in self.parts.values()]
        )
        return float(signals.sum() ** 2 / (signals**2 / backgrounds).sum())

    def list_masses(self) -> list[float]:
        return [mass for part in self.parts.values() for mass in part.list_masses()]

    def estimate_error(self) -> float:
        return float(sum(part.estimate_error() ** -2 for part in self.parts.values()) ** -0.5)

    def build_workspace(self, counts: NDArray[np.number] | None, unit: float) -> Workspace:
        return _build_workspace(self.parts, counts, unit)


type Model = LinearModel | CombinedModel


def _build_workspace(
    models: Mapping[str, LinearModel], counts: NDArray[np.number] | None, unit: float
) -> Workspace:
    """Build the workspace in which the parameter `mu` is N / `unit`.

    `counts` has the bins of all `models` in turn. Without it, the data are the expected background.
    """
    parameters: list[object] = [
        {"name": SIGNAL_STRENGTH, "bounds": [[0, _MAX_STRENGTH]], "inits": [1.0]}
    ]
    channels, observations, start = [], [], 0
    for name, model in models.items():
        samples, free = model.build_samples(unit, f"_{name}" * (len(models) > 1))
        bins = slice(start, start := start + len(model.background))
        data = model.background + sum(model.peaks) if counts is None else counts[bins]
        parameters += free
        channels.append({"name": name, "samples": samples})
        observations.append({"name": name, "data": data.tolist()})
    return {
        "version": "1.0.0",
        "channels": channels,
        "observations": observations,
        "measurements": [
            {"name": "limit", "config": {"poi": SIGNAL_STRENGTH, "parameters": parameters}}
        ],
    }
