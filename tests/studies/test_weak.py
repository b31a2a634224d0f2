"""The event partition and the summary tables of the weakly supervised study."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import TooFewEventsError
from kitchensink.io.stored import save_arrays
from kitchensink.plots import latex
from kitchensink.plots.labels import Labels
from kitchensink.studies.weak import summary
from kitchensink.studies.weak.samples import BackgroundSplit, SampleSizes, SignalSplit
from kitchensink.studies.weak.summary import build_sensitivity_tables
from kitchensink.templates import TEMPLATES

SIZES = SampleSizes((3300, 3700), 200, 1000, 1500, 1200, 300, seed=0)


@pytest.mark.parametrize("seed", range(3))
def test_background_sets_are_disjoint(seed):
    mjj = np.random.default_rng(seed).uniform(3000, 4000, 10_000)
    split = BackgroundSplit.draw(mjj, 5000, replace(SIZES, seed=seed))
    assert [len(indices) for indices in (split.data, split.template, split.test)] == [
        1000,
        1500,
        1200,
    ]
    rows = np.concatenate([split.data, split.template, split.test, split.sidebands])
    assert len(set(rows)) == len(rows)
    assert (np.abs(mjj[rows[:3700]] - 3500) < 200).all()
    assert (np.abs(np.abs(mjj[split.sidebands] - 3500) - 300) <= 100).all()
    assert max(split.data.max(), split.sidebands.max()) < 5000
    assert len(split.sidebands) == pytest.approx(1000, rel=0.15)  # a flat spectrum


def test_injections_are_poisson_and_never_test_events():
    mjj = np.random.default_rng(0).normal(3500, 200, 2000)
    split = SignalSplit.draw("s", mjj, 2500, SIZES)
    draws = [split.draw_injection(100, repeat) for repeat in range(400)]
    counts, mean = (
        [len(region) for region, _ in draws],
        100 * (np.abs(mjj - 3500) < 200).sum() / 2500,
    )
    assert np.mean(counts) == pytest.approx(mean, abs=1.2)
    assert np.var(counts) == pytest.approx(mean, rel=0.25)
    assert not set(split.test) & set(np.concatenate([rows for draw in draws for rows in draw]))
    assert [len(rows) for rows in split.draw_injection(0, 0)] == [0, 0]
    np.testing.assert_array_equal(split.draw_injection(100, 7)[0], draws[7][0])


def test_small_shortfall_shrinks_only_the_test_background():
    split = BackgroundSplit.draw(np.full(SIZES.background_count - 7, 3500.0), 2000, SIZES)
    assert (len(split.data), len(split.template), len(split.test) + 7) == (
        SIZES.data_events,
        SIZES.template_events,
        SIZES.test_background_events,
    )
    assert len({*split.data, *split.template, *split.test}) == SIZES.background_count - 7


def test_too_few_events_error_reports_the_counts():
    with pytest.raises(
        TooFewEventsError, match=r"2000 events of role background and 500 .* 3700 in all"
    ):
        BackgroundSplit.draw(np.full(2500, 3500.0), 2000, SIZES)
    with pytest.raises(TooFewEventsError, match=r"has 400 events .* takes 300"):
        SignalSplit.draw("s", np.full(400, 3500.0), 400, SIZES).check_injection(90)


def test_bounds_propagate_to_the_average():
    significances = {
        ("a", "x"): [0, 10, 20],
        ("a", "y"): [0, 5, 9],
        ("b", "x"): [0, 0, 10],
        ("b", "y"): [0, 1, 2],
    }
    rows = [
        {"template": "iad", "signal": signal, "feature_set": name, "s_over_sqrt_b": x}
        | dict.fromkeys(["significance", "significance_low", "significance_high"], z)
        for (signal, name), curve in significances.items()
        for x, z in enumerate(curve)
    ]
    _, table = build_sensitivity_tables(pd.DataFrame(rows), ["a", "b"], ["x", "y"], [5])
    assert table.avg_sigma_min.tolist() == [1.0, 1.5]
    assert table.avg_sigma_min_bound.tolist() == ["exact", "lower"]
    assert table.avg_regret.tolist() == pytest.approx([1, (2 + 2 / 1.5) / 2])
    text = latex.format_regret(table, Labels({"set:y": r"50% of $\tau_2$ & $\oops{$"}))
    assert r"50\% of $\tau_2$ \& \$\textbackslash{}oops\{\$ & $>1.50$" in text


def test_summary_reads_is_supervised_from_the_registry(tmp_path, monkeypatch):
    monkeypatch.setattr(TEMPLATES["cwola"], "is_supervised", True)
    monkeypatch.setattr(TEMPLATES["supervised"], "is_supervised", False)
    points = [("cwola", "s", "x", 0), ("supervised", "s", "y", 100)]
    paths = [str(tmp_path / "roc.npz")] * 2
    curve = {"background": [0, 30, 1000], "signal": [0, 90, 100], "sizes": [3], "auc": [0.9]}
    save_arrays(paths[0], **curve, seconds=[1.0], region_share=0.5)
    runs, _ = summary.build_run_tables(points, paths, 10_000, 25)
    sensitivity, _ = build_sensitivity_tables(summary.compute_bands(runs), ["s"], ["x", "y"], [5])
    limits = summary.build_supervised_limits(points, paths, 10_000, 25, [5])
    assert sensitivity.template.tolist() == ["supervised"]
    assert limits.template.tolist() == ["cwola"]
    assert summary.build_training_cost(runs).feature_set.tolist() == ["y"]
