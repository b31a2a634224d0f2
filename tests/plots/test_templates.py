"""Templates in figures and LaTeX tables: labels and `is_supervised` come from the registry."""

import io

import pandas as pd
import pytest

from kitchensink.planning import figures
from kitchensink.plots import latex, weak
from kitchensink.plots.labels import Labels
from kitchensink.templates import TEMPLATES, Template

CUSTOM_LABEL = r"50% of $\tau_2$ & $\oops{$"
ESCAPED_LABEL = r"50% of $\tau_2$ & \$\oops{\$"


@pytest.fixture(autouse=True)
def custom_templates(monkeypatch):
    registry = dict(TEMPLATES)
    for attributes in (
        {"name": "custom", "label": CUSTOM_LABEL},
        {"name": "no_label"},
        {"name": "oracle", "label": "_Oracle", "is_supervised": True},
    ):
        registry[attributes["name"]] = type("CustomTemplate", (Template,), attributes)
    monkeypatch.setattr(figures, "TEMPLATES", registry)


def build_table(templates, banded_column, **columns):
    values = {f"{banded_column}{suffix}": 0.5 for suffix in ("", "_low", "_high")}
    keys = {"template": templates, "signal": "s", "feature_set": "baseline", "injection": 100}
    return pd.DataFrame(keys | values | columns)


def test_max_sic_draws_a_supervised_template_as_a_limit():
    table = build_table(["custom", "oracle"], "max_sic", s_over_sqrt_b=1.0).assign(max_sic=[2, 7])
    labels = Labels(*figures.get_template_labels())
    figure = weak.plot_max_sic(
        table.assign(max_sic_capped=False), labels, "custom", ["baseline"], ["s"], 25
    )
    assert figure.get_suptitle() == f"{ESCAPED_LABEL}: median and 68% band"
    assert [line.get_ydata()[0] for line in figure.axes[0].lines] == [2, 7]
    assert [text.get_text() for text in figure.legends[0].texts] == ["baseline", "_Oracle"]
    figure.savefig(io.BytesIO(), format="png")  # raises on invalid math


def test_max_sic_marks_only_the_capped_values():
    table = build_table(["custom", "custom", "oracle"], "max_sic", s_over_sqrt_b=1.0).assign(
        injection=[50, 100, 0], max_sic=[2, 6, 7], max_sic_capped=[False, True, True]
    )
    labels = Labels(*figures.get_template_labels())
    figure = weak.plot_max_sic(table, labels, "custom", ["baseline"], ["s"], 10)
    assert [arrow.xy[1] for arrow in figure.axes[0].texts] == [6, 7]
    assert figure.legends[0].texts[-1].get_text() == "Capped by the 10-event rule"


@pytest.mark.parametrize(("null_sic", "note_count"), [(1.1, 0), (2.5, 1)])
def test_max_sic_explains_a_high_value_without_signal(null_sic, note_count):
    table = build_table(["custom", "custom", "oracle"], "max_sic", s_over_sqrt_b=1.0).assign(
        injection=[0, 100, 0], max_sic=[null_sic, 6, 7], max_sic_capped=False
    )
    labels = Labels(*figures.get_template_labels())
    figure = weak.plot_max_sic(table, labels, "custom", ["baseline"], ["s"], 25)
    assert ["without signal" in text.get_text() for text in figure.axes[0].texts] == [
        True
    ] * note_count
    assert "Capped" not in figure.legends[0].texts[-1].get_text()


@pytest.mark.parametrize(
    ("other", "ratio", "has_note"),
    [("cwola", 1, True), ("cwola", 2.3, False), ("custom", 1, False)],
)
def test_sigma_min_explains_a_small_iad_template(other, ratio, has_note):
    bounds = {"sigma_min_bound": "exact", "sigma_min_high_bound": "exact"}
    table = build_table(["iad", other], "sigma_min", regret=1.0, target=5, **bounds)
    figure = weak.plot_sigma_min(table, Labels(*figures.get_template_labels()), ["baseline"], ratio)
    assert ["CWoLa can match" in axes.get_title() for axes in figure.axes] == [has_note, False]


def test_curves_have_a_panel_for_each_template_that_is_not_supervised():
    names = ["custom", "oracle", "no_label"]
    table = build_table(names, "signal_efficiency", background_efficiency=0.1)
    figure = weak.plot_curves(table, Labels(*figures.get_template_labels()), ["baseline"], "roc")
    titles = [axes.get_title().removeprefix("s\n").rpartition(", ")[0] for axes in figure.axes]
    assert titles == [ESCAPED_LABEL, "no_label"]


def test_sigma_min_titles_fall_back_to_the_name():
    bounds = {"sigma_min_bound": "exact", "sigma_min_high_bound": "exact"}
    names = ["custom", "no_label", "unregistered"]
    table = build_table(names, "sigma_min", regret=1.0, target=5, **bounds)
    figure = weak.plot_sigma_min(table, Labels(*figures.get_template_labels()), ["baseline"])
    assert [axes.get_title() for axes in figure.axes] == [ESCAPED_LABEL, *names[1:]]


def test_latex_escapes_template_labels():
    columns = ["avg_sigma_min", "max_sigma_min", "avg_regret", "max_regret"]
    values = dict.fromkeys(columns, 1.0) | {f"{name}_bound": "exact" for name in columns}
    table = build_table(["custom", "no_label"], "sigma_min", target=5, **values)
    text = latex.format_regret(table, Labels(*figures.get_template_labels()))
    assert r"{50\% of $\tau_2$ \& \$\textbackslash{}oops\{\$, $5\sigma$}" in text
    assert r"{no\_label, $5\sigma$}" in text
