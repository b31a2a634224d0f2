"""Scoring a new signal with the classifiers that the workflow stored."""

import numpy as np
import pytest

from kitchensink.search import load_result
from tests.helpers import spectra
from tests.helpers.workflow import create_search_project, list_started_rules


@pytest.mark.slow
def test_a_new_signal_is_scored_without_retraining(tmp_path):
    rng = np.random.default_rng(0)
    background = spectra.generate_background(rng, 20_000)
    data = spectra.add_signal(rng, background, 5)
    project = create_search_project(tmp_path, data, centers=[3500, 5000], working_points=[0.03])
    project.run("results/search/search/result.npz")
    result = load_result(project.results / "search/result.npz")
    headline = project.read_table("search_result").iloc[0]
    assert result.global_significance == pytest.approx(headline.global_significance)

    signal = spectra.add_signal(rng, background, 10).iloc[len(background) :]
    lookalike = spectra.generate_background(rng, 10_000)
    # The lookalike's weights leave only its events in the signal region.
    lookalike["weight"] = lookalike.mjj.between(3300, 3700).astype(float)
    for name, table in {"signal": signal, "lookalike": lookalike}.items():
        table.to_parquet(tmp_path / f"{name}.parquet", index=False)
        project.config["samples"][name] = {"role": "signal", "files": f"{name}.parquet"}
    project.config["samples"]["signal"]["generated_events"] = 10 * len(signal)
    project.config["search"]["scored_signals"] = ["signal", "lookalike"]
    rules = set(list_started_rules(project.run("efficiencies")))
    assert rules == {"select_dijets", "score_signal", "collect_efficiencies", "efficiencies"}

    table = project.read_table("search_efficiencies").set_index(["signal", "center"])
    in_region = signal[signal.mjj.between(3300, 3700)]
    assert table.acceptance["signal", 3500] == pytest.approx(len(in_region) / len(signal) / 10)
    assert table.acceptance["lookalike", 3500] == pytest.approx(1)
    threshold = np.quantile(result.score_events(data.mjj, data), 0.97)
    efficiency = (result.score_events(in_region.mjj, in_region) > threshold).mean()
    assert table.efficiency["signal", 3500] == pytest.approx(efficiency, abs=0.15)
    assert table.efficiency["lookalike", 3500] < 0.03 < 0.7 < table.efficiency["signal", 3500]
    assert np.isnan(table.efficiency["signal", 5000])
    assert "under 100 events" in table.cause["signal", 5000]
