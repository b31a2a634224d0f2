"""A HEPData submission carries the flag of a result that changed after unblinding."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from kitchensink.studies.search.hepdata import write_submission


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # hepdata-validator leaves files open
@pytest.mark.parametrize("changes", [np.nan, "seed: 0 -> 1"])
def test_the_comment_lists_the_changes(tmp_path, changes):
    row = {"signal": "s", "model": "m", "mass": 3500.0, "mass_unit": "GeV", "test": "inclusive"}
    row |= {"is_simulation": False, "injected_events": 0, "is_blind": False}
    row |= {"observed_events": 9.0, "acceptance": 0.5, "efficiency": 1.0, "luminosity_fb": np.nan}
    for name in ("expected", "inclusive_observed", "inclusive_expected"):
        row[f"{name}_events"] = np.nan
    (tmp_path / "s.json").write_text("{}")
    limits = pd.DataFrame([row | {"changes_after_unblinding": changes}])
    gaussians = limits.assign(width=140, width_in_resolutions=1)
    tables = {"model_independent_limits": gaussians, "limits": limits}
    tables["cut_flow"] = pd.DataFrame({"sample": ["data"], "read": [10]})
    write_submission(tmp_path / "hepdata.zip", tables, {"s": str(tmp_path / "s.json")})
    with zipfile.ZipFile(tmp_path / "hepdata.zip") as archive:
        text = " ".join(archive.read("submission.yaml").decode().split())
    assert ("CHANGED AFTER UNBLINDING: seed: 0 -> 1" in text) == isinstance(changes, str)
