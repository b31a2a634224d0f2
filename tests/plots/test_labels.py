"""Users' text in figures and LaTeX tables."""

import pandas as pd
import pytest

from kitchensink.plots import latex, weak
from kitchensink.plots.labels import Labels


@pytest.mark.parametrize("label", ["_private", "=2+2", "</script>"])
def test_a_label_is_in_the_legend_as_typed(label):
    bins = {"feature": "a", "sample": ["(background)", "s"], "low": 0, "high": 1, "share": 1}
    figure = weak.plot_distributions(pd.DataFrame(bins), Labels({"s": label}))
    assert [text.get_text() for text in figure.legends[0].texts] == ["Background", label]


def test_latex_escapes_its_special_characters_in_math():
    row = {"signal": ["s"], "prongs": "", "masses": "", "region_share": 1, "region_share_error": 0}
    table = latex.format_signals(pd.DataFrame(row), Labels({"s": r"$a&b$ $5\%$"}))
    assert r"$a\&b$ $5\%$ &" in table


def test_latex_keeps_a_leading_bracket_and_a_bar():
    row = {"signal": ["s"], "prongs": "", "masses": "", "region_share": 1, "region_share_error": 0}
    assert r"{}[a\textbar{}b] &" in latex.format_signals(pd.DataFrame(row), Labels({"s": "[a|b]"}))
