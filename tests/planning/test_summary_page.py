"""The files that the summary page reads."""

from pathlib import Path

import numpy as np
import pytest

from kitchensink.planning.run import Run
from kitchensink.planning.summary_page import get_summary_fields, list_summary_inputs
from tests.helpers import spectra
from tests.helpers.events import ROOT
from tests.helpers.workflow import create_search_project


@pytest.mark.parametrize(
    ("is_unblinding", "tables", "figures"),
    [
        (False, ["cut_flow", "blind_checks"], []),
        (
            True,
            ["cut_flow", "search_result", "search_windows", "search_excesses", "search_properties"],
            ["search_pvalues"],
        ),
    ],
)
def test_the_search_is_read_only_after_unblinding(
    tmp_path, monkeypatch, is_unblinding, tables, figures
):
    monkeypatch.chdir(tmp_path)
    events = spectra.generate_background(np.random.default_rng(0), 1000, spectra.WIDE_RANGE)
    config = create_search_project(tmp_path, events, blind=True).config
    run = Run(config, ROOT, is_unblinding=is_unblinding)
    names = [[Path(path).stem for path in paths] for paths in list_summary_inputs(run).values()]
    assert names == [tables, figures]
    assert get_summary_fields(run)["is_blind"] == (not is_unblinding)
