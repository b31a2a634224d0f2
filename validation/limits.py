"""The measurements in docs/limits.md. Finished cases are stored and not repeated.

Usage: python -m validation.limits STUDY [--qcd FILE...] [--shard INDEX COUNT]
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import create_rng
from kitchensink.io.stored import load_record, save_record
from validation.limits_cases import STUDIES
from validation.search_cases import Inputs


def summarise_toys(rows: pd.DataFrame) -> pd.Series:
    """Count the withheld limits, those that exclude the truth, and those within their bands."""
    observed, bands = rows.observed, np.stack(rows.expected)
    return pd.Series(
        {
            "count": len(rows),
            "withheld": observed.isna().sum(),
            "excluded": (observed < rows.name[1]).sum(),
            "expected": pd.Series(bands[:, 2]).median(),
            "68% band": observed.between(bands[:, 1], bands[:, 3]).sum(),
            "95% band": observed.between(bands[:, 0], bands[:, 4]).sum(),
            "classifier": (rows.test == "classifier").sum(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.limits")
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--qcd", nargs="+", default=[], help="files of inclusive QCD")
    parser.add_argument("--shard", nargs=2, type=int, default=(0, 1), metavar=("INDEX", "COUNT"))
    parser.add_argument("--output", type=Path, default=Path("results/validation/limits"))
    arguments = parser.parse_args()
    rows, cases = [], STUDIES[arguments.study](Inputs(arguments.qcd, None))
    shard_index, shard_count = arguments.shard
    for labels, run_case in itertools.islice(cases, shard_index, None, shard_count):
        name = "-".join(map(str, labels.values()))
        if not (path := arguments.output / arguments.study / f"{name}.json").exists():
            save_record(path, **labels, **run_case(create_rng("limits", arguments.study, labels)))
        rows.append(load_record(path))
    table = pd.DataFrame(rows)
    if "strength" in table:
        table = table.groupby(["kind", "strength"]).apply(summarise_toys)
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
