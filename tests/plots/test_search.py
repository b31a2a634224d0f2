"""The figures of a search, also where it has no classifier or no result."""

import io

import numpy as np
import pytest

from kitchensink.io.results import read_results, write_results
from kitchensink.plots import search
from kitchensink.plots.labels import Labels
from kitchensink.search import scan
from tests.helpers import spectra

DESCRIPTION = {"is_simulation": True, "injected_signal": "s", "injected_events": 7}
DESCRIPTION |= {"mass_label": r"$m_{\mu\mu}$", "mass_unit": "TeV", "earlier_results": 3}
CHANGED = {"blinding": "changed after unblinding", "changes_after_unblinding": "seed: 0 -> 1"}


@pytest.mark.parametrize("kind", ["classifier", "inclusive", "not testable"])
def test_every_figure_names_the_variable_and_the_injection(kind, tmp_path):
    rng = np.random.default_rng(0)
    table = spectra.add_signal(rng, spectra.generate_background(rng, 9000, spectra.WIDE_RANGE), 15)
    settings = {"n_members": 2, "n_toys": 100}
    settings["masked_ranges"] = [(3400, 3600) if kind == "not testable" else (3900, 4050)]
    result = scan(table.mjj, table if kind == "classifier" else None, 3500, **settings)

    def store_table(frame):
        write_results(tmp_path / "table.csv", frame)
        return read_results(tmp_path / "table.csv")

    headline = store_table(result.build_headline().assign(**DESCRIPTION))
    inputs = {"spectra": [result.spectra], "checks": [result.checks]}
    inputs |= {"excess": [result.distributions, result.events], "pvalues": [result.table]}
    for name, tables in inputs.items():
        plot = getattr(search, f"plot_{name}")
        figure = plot(*map(store_table, tables), headline, Labels({"s": "W'"}))
        figure.savefig(io.BytesIO(), dpi=30)
        assert figure.get_suptitle() == "Simulation with 7 injected events of W'"
        changed_figure = plot(*map(store_table, tables), headline.assign(**CHANGED), Labels({}))
        assert changed_figure.get_suptitle().endswith("\nCHANGED AFTER UNBLINDING: seed: 0 -> 1")
        assert name == "excess" or figure.axes[0].get_xlabel() == r"$m_{\mu\mu}$ [TeV]"
    title = figure.axes[0].get_title()
    assert title.startswith("No hypothesis") == (kind == "not testable")
    assert title.endswith(": 3")
    first_result = headline.assign(earlier_results=0)
    assert "Earlier" not in plot(result.table, first_result, Labels({})).axes[0].get_title()
