"""The figures of a search, also where it has no classifier or no result."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kitchensink import plots
from kitchensink.io.results import read_results, write_results
from kitchensink.plots.labels import Labels
from kitchensink.search import scan
from tests.helpers import spectra

DESCRIPTION = {"is_simulation": True, "injected_signal": "s", "injected_events": 7}
DESCRIPTION |= {"mass_label": r"$m_{\mu\mu}$", "mass_unit": "TeV", "earlier_results": 3}
CHANGED = {"blinding": "changed after unblinding", "changes_after_unblinding": "seed: 0 -> 1"}


@pytest.mark.parametrize("case", ["classifier", "inclusive", "not testable"])
def test_every_figure_names_the_variable_and_the_injection(case, tmp_path):
    rng = np.random.default_rng(0)
    table = spectra.add_signal(rng, spectra.generate_background(rng, 9000, spectra.WIDE_RANGE), 15)
    settings = {"n_members": 2, "n_toys": 100}
    settings["masked_ranges"] = [(3400, 3600) if case == "not testable" else (4300, 4450)]
    result = scan(table.mjj, table if case == "classifier" else None, 3500, **settings)

    def store_table(frame):
        write_results(tmp_path / "table.csv", frame)
        return read_results(tmp_path / "table.csv")

    headline = store_table(result.build_headline().assign(**DESCRIPTION))
    inputs = {"spectra": [result.spectra], "checks": [result.checks]}
    inputs |= {"excess": [result.distributions, result.events, result.properties]}
    inputs |= {"pvalues": [result.table]}
    for name, tables in inputs.items():
        plot = getattr(plots, f"plot_{name}")
        figure = plot(*map(store_table, tables), headline, Labels({"s": "W'"}))
        figure.savefig(io.BytesIO(), dpi=30)
        assert figure.get_suptitle() == "Simulation with 7 injected events of W'"
        changed_figure = plot(*map(store_table, tables), headline.assign(**CHANGED), Labels({}))
        assert changed_figure.get_suptitle().endswith("\nCHANGED AFTER UNBLINDING: seed: 0 -> 1")
        assert name == "excess" or r"$m_{\mu\mu}$ [TeV]" in [a.get_xlabel() for a in figure.axes]
    title = figure.axes[0].get_title()
    assert title.startswith("No hypothesis") == (case == "not testable")
    assert title.endswith(": 3")
    first_result = headline.assign(earlier_results=0)
    assert "Earlier" not in plot(result.table, first_result, Labels({})).axes[0].get_title()


HEADLINE = {"center": 3500, "resolution": 140, "mass_label": "m", "mass_unit": np.nan}


def test_a_lost_test_is_not_drawn_as_a_significance():
    table = pd.DataFrame({"center": [3500, 3600], "inclusive_significance": [6.5, np.nan]})
    table["cause"] = [np.nan, "inclusive: too few events"]
    headline = pd.DataFrame([HEADLINE | {"global_pvalue": 1e-9, "global_significance": 6}])
    axes, lost_axes = plots.plot_pvalues(table, headline).axes
    assert [line.get_marker() for line in axes.lines].count("x") == 0
    assert lost_axes.lines[0].get_xdata().tolist() == [3600]
    assert {6, 7} <= set(axes.get_yticks())


def test_only_the_check_of_the_used_window_is_drawn():
    checks = {"center": 3500, "is_wide": False, "test": "tagger", "limit": 0.1}
    checks |= {"check": [f"mass_predictability_{name}" for name in ("a", "b", "c", "a", "b")]}
    checks |= {"low": [2600] * 3 + [2900] * 2, "value": [0.3, 0.05, 0.2, 0.02, 0.04]}
    checks = pd.DataFrame(checks).assign(passed=lambda rows: rows.value < rows.limit)
    (axes,) = plots.plot_checks(checks, pd.DataFrame([HEADLINE])).axes
    assert axes.lines[0].get_label() == "Jet taggers"
    assert axes.lines[0].get_ydata() == pytest.approx([0.4])
    assert len(axes.lines[1].get_xdata()) == 0  # no failure


def test_every_figure_function_is_public():
    modules = [path.read_text() for path in Path(plots.__file__).parent.glob("*.py")]
    names = re.findall(r"@define_figure\(.*\)\ndef (\w+)", "\n".join(modules))
    assert set(names) == {name for name in plots.__all__ if name.startswith("plot_")}
