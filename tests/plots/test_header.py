"""The origin, the blinding status and the luminosity above a figure."""

import io

import numpy as np
import pandas as pd
import pytest

from kitchensink.plots.header import add_experiment_label, add_result_header
from kitchensink.plots.labels import Labels
from kitchensink.plots.style import create_panels, use_style


def draw_header(**columns):
    row = {"is_simulation": False, "injected_signal": np.nan, "injected_events": 0} | columns
    with use_style():
        figure, _ = create_panels(1)
        add_result_header(figure, pd.Series(row), Labels({}))
        figure.savefig(io.BytesIO(), dpi=figure.dpi)  # raises on invalid math
        return figure, [text.get_window_extent() for text in figure.texts]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, "Unlabelled data"),
        ({"is_blind": True}, "Unlabelled data, blind"),
        ({"is_validation_region": True}, "Validation region: unlabelled data"),
        (
            {"blinding": "unblinded", "changes_after_unblinding": np.nan},
            "Unlabelled data, unblinded",
        ),
    ],
)
def test_the_header_has_the_blinding_status(columns, expected):
    assert draw_header(**columns)[0].get_suptitle() == expected


def test_a_long_list_of_changes_stays_text_and_fits_the_figure():
    changes = r"input file $\oops{$.h5 changed; " + "search.members: 20 -> 50; " * 40
    figure, (box,) = draw_header(changes_after_unblinding=changes)
    lines = figure.get_suptitle().splitlines()
    assert lines[1].startswith(r"CHANGED AFTER UNBLINDING: input file \$\oops{\$.h5")
    assert lines[-1].endswith("(see the table)")
    assert box.x1 < figure.bbox.x1


@pytest.mark.parametrize(
    ("signal", "line_count"), [("s", 1), ("a signal with a much longer name", 2)]
)
def test_the_luminosity_gets_its_own_line_if_it_would_overlap(signal, line_count):
    figure, _ = draw_header(luminosity_fb=138, injected_signal=signal, injected_events=5)
    assert figure.texts[1].get_text() == "138 fb$^{-1}$"
    assert len(figure.get_suptitle().splitlines()) == line_count


@pytest.mark.parametrize(
    ("is_simulation", "status"), [(False, "Preliminary"), (True, "Simulation Preliminary")]
)
def test_the_experiment_label_is_above_the_header(is_simulation, status):
    figure, _ = draw_header(is_simulation=is_simulation, luminosity_fb=138)
    add_experiment_label(figure, "CMS", "Preliminary", 13.6, luminosity_fb=5)
    figure.savefig(io.BytesIO(), dpi=figure.dpi)
    texts = figure.axes[-1].texts
    expected = {"CMS", status, r"$\sqrt{s}$ = 13.6 TeV, 138 fb$^{-1}$"}
    assert {text.get_text() for text in texts} == expected
    assert len(figure.texts) == 1
    for box in (text.get_window_extent() for text in texts):
        assert figure.axes[0].get_window_extent().y1 < box.y0 < box.y1 <= figure.bbox.y1
