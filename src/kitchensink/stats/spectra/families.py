"""The smooth families of backgrounds. The log density of each is linear in its coefficients."""

from typing import NamedTuple

import numpy as np

from kitchensink.stats.poisson import FloatArray

LOG_POLYNOMIAL, POLYNOMIAL, DIJET = "polynomial in log m", "polynomial in m", "dijet function"
# The collision energy of the dijet function, over the highest fitted mass. The mass has no fixed
# unit, and the function's further terms absorb another value.
_DIJET_ENDPOINT = 2.0
_NODES = 0.5 + np.array([-0.5, 0.5])[:, None] / np.sqrt(3)  # of the Gauss-Legendre quadrature


class Family(NamedTuple):
    """A function with `order` coefficients."""

    name: str
    order: int

    def __str__(self) -> str:
        return f"{self.name}, {self.order} parameters"


def list_families(min_order: int, max_order: int) -> list[Family]:
    """List the distinct families. The dijet function with two coefficients is a power law."""
    first_orders = {LOG_POLYNOMIAL: 1, POLYNOMIAL: 2, DIJET: 3}
    return [
        Family(name, order)
        for name, first_order in first_orders.items()
        for order in range(max(min_order, first_order), max_order + 1)
    ]


def place_nodes(low: FloatArray, high: FloatArray) -> FloatArray:
    """Return the masses [node, bin] whose mean density is each bin's."""
    return low + _NODES * (high - low)


def build_design(family: Family, mass: FloatArray, mass_range: tuple[float, float]) -> FloatArray:
    r"""Return the terms of the log density on a new last axis, for `mass` within `mass_range`.

    Polynomials are Chebyshev series. The dijet function is
    :math:`p_0 (1 - x)^{p_1} x^{p_2 + p_3 \ln x + \dots}`.
    """
    transform = np.asarray if family.name == POLYNOMIAL else np.log
    low, high = transform(mass_range)
    scaled = (2 * transform(mass) - low - high) / (high - low)
    design = np.cos(np.arccos(scaled.clip(-1, 1))[..., None] * np.arange(family.order))
    if family.name == DIJET:
        ends = np.log1p(-np.array(mass_range) / (_DIJET_ENDPOINT * mass_range[1]))
        term = np.log1p(-mass / (_DIJET_ENDPOINT * mass_range[1]))
        design[..., -1] = term - ends.mean() - scaled * (ends[1] - ends[0]) / 2
    return np.ascontiguousarray(design, dtype=np.float64)
