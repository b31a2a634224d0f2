"""Invalid dilepton tables are rejected on inspection."""

import pandas as pd
import pytest

from kitchensink.errors import InputError
from kitchensink.features.dilepton_layout import DileptonFile
from tests.helpers.events import DEMO


def test_a_b_tagging_discriminant_is_refused(tmp_path):
    table = pd.read_parquet(DEMO / "dilepton/rs.parquet").head(10)
    table.assign(Jet1_BTag=0.9).to_parquet(tmp_path / "table.parquet")
    with pytest.raises(InputError, match="Jet1_BTag holds fractions"):
        DileptonFile.inspect(tmp_path / "table.parquet")


def test_a_dilepton_row_of_totals_is_refused(tmp_path):
    table = pd.read_parquet(DEMO / "dilepton/rs.parquet").head(50)
    table.loc[50] = table.sum(numeric_only=True)
    table.to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(InputError, match="row of totals"):
        DileptonFile.inspect(tmp_path / "table.csv")
