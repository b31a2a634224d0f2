"""The figures behind the dijet paper's conclusions: `python -m validation.dijet_conclusions DIR`.

DIR has the workflow's sigma_min.csv and training_cost.csv, as docs/reproduction does. An error is
from a jackknife over the signals, so it omits a fluctuation of the background that they all share.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from kitchensink.io.results import read_results

FEATURE_SETS = ["baseline", "subjettiness", "efp", "combined", "random"]


def format_ratio(numerator: pd.Series, denominator: pd.Series) -> str:
    """Format the ratio of two averages over the signals."""
    replicates = (numerator.sum() - numerator) / (denominator.sum() - denominator)
    error = np.sqrt((len(replicates) - 1) * replicates.var(ddof=0))
    return f"{numerator.sum() / denominator.sum():.2f} +- {error:.2f}"


def main() -> None:
    directory = Path(sys.argv[1])
    rows = read_results(directory / "sigma_min.csv").query("target == 5")
    table = rows.pivot(index=["template", "signal"], columns="feature_set", values="sigma_min")
    table = table[FEATURE_SETS].dropna()
    for template in ("iad", "cwola"):
        sigma_min = table.loc[template]
        regret = sigma_min.div(sigma_min.min(axis=1), axis=0)
        print(f"{template}: largest regret", regret.max().round(2).to_dict())
        for name in ("baseline", "random"):
            print(f"  {name} / combined:", format_ratio(sigma_min[name], sigma_min.combined))
        print("  efp / subjettiness:", (sigma_min.efp / sigma_min.subjettiness).round(2).to_dict())
    print("cwola / iad, combined:", format_ratio(table.combined["cwola"], table.combined["iad"]))
    cost = read_results(directory / "training_cost.csv").set_index("feature_set").cpu_seconds
    print(f"training time, combined / random: {cost['combined'] / cost['random']:.0f}")


if __name__ == "__main__":
    main()
