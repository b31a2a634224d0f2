"""What the summary is made from, and the number formats that its sections share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kitchensink.plots.labels import Labels
from kitchensink.plots.summary.markup import Html, join_html, render_label

MISSING_VALUE = "\N{EN DASH}"
_BOUND_PREFIXES = {"exact": "", "lower": "> ", "upper": "< "}


@dataclass(frozen=True)
class SummaryInputs:
    """A run's results by name, and the parts of its config that they do not record."""

    tables: Mapping[str, pd.DataFrame]
    figures: Mapping[str, bytes]  # PNG files
    labels: Labels
    dilepton_labels: Labels
    name: str
    is_blind: bool
    roles: Mapping[str, str]  # of the dijet samples
    selection: Sequence[str]
    centers: Sequence[float]  # of the search's hypotheses
    mass_unit: str
    feature_count: int  # of the search
    dilepton_luminosity_fb: float | None

    def render_name(self, name: object, namespace: str = "") -> Html:
        """Render the label of a dijet sample, or of a name of another `namespace` of `Labels`."""
        return render_label(self.labels.get_text(str(name), namespace))

    def render_mass(self, low: float, high: float | None = None) -> Html:
        """Render a mass, or a range of masses, with its unit."""
        text = f"{low:.5g}" if high in (None, low) else f"{low:.5g} to {high:.5g}"
        return join_html(filter(None, [text, render_label(self.mass_unit)]), "\N{NO-BREAK SPACE}")


class Section(NamedTuple):
    title: str
    content: Sequence[Html]
    figure: str = ""  # shown if SummaryInputs.figures has it; the section gets the full width


def format_number(value: float, bound: str = "exact") -> str:
    """Format three significant digits, after the sign of a `bound`.

    >>> format_number(12345.6), format_number(0.012345, "lower"), format_number(float("inf"))
    ('12300', '> 0.0123', '∞')
    """
    if pd.isna(value):
        return MISSING_VALUE
    if np.isinf(value):
        return "\N{INFINITY}"
    return f"{_BOUND_PREFIXES[bound]}{float(f'{value:.3g}'):g}"
