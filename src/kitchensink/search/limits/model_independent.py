"""Limits on a Gaussian peak in the spectrum of all events, which need no signal sample."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
from scipy.special import ndtr

from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.categories import build_inclusive_channel
from kitchensink.search.limits.constants import BAND_NAMES
from kitchensink.search.limits.measurement import Templates
from kitchensink.search.limits.setting import Blinding, create_sidebands
from kitchensink.search.settings import SearchData
from kitchensink.stats.spectra.histogram import Spectrum


def bin_gaussian(center: float, width: float, uncertainty: float, bins: Spectrum) -> Templates:
    fractions = ndtr((bins.high - center) / width) - ndtr((bins.low - center) / width)
    pair = fractions * (1 + uncertainty), fractions / (1 + uncertainty)
    return fractions, {"luminosity": pair} if uncertainty else {}


def tabulate_gaussian_limits(
    data: SearchData,
    hypotheses: Sequence[Hypothesis],
    widths: Sequence[float],
    luminosity_uncertainty: float,
    seed: int,
    blinding: Blinding | None,
    signal_fractions: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """Build a row for each hypothesis and each of `widths`, which are in resolutions."""
    rows = []
    for hypothesis in hypotheses:
        sidebands = create_sidebands(data, hypothesis, blinding)
        for factor in widths:
            center, width = hypothesis.center, factor * hypothesis.resolution
            bin_signal = partial(bin_gaussian, center, width, luminosity_uncertainty)
            channel = build_inclusive_channel(
                sidebands, bin_signal, width, seed, signal_fractions or {}
            )
            limit = channel.limit if blinding or channel.limit.cause else channel.observe(data)
            counts = {"observed": limit.observed} | dict(
                zip(BAND_NAMES, limit.expected, strict=True)
            )
            rows.append(
                {"mass": center, "width": width, "width_in_resolutions": factor}
                | {f"{name}_events": count for name, count in counts.items()}
                | {"cause": limit.cause}
            )
    return pd.DataFrame(rows)
