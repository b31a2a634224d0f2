"""The measurements in docs/validation.md. Finished cases are stored and not repeated.

Usage: python -m validation.search STUDY [--qcd FILE...] [--dimuons FILE] [--shard INDEX COUNT]
"""

import argparse
import json
from pathlib import Path

import pandas as pd

from kitchensink._utils.seeds import create_rng
from validation.search_cases import STUDIES, Inputs

parser = argparse.ArgumentParser(prog="python -m validation.search")
parser.add_argument("study", choices=STUDIES)
parser.add_argument("--qcd", nargs="+", default=[], help="files of inclusive QCD")
parser.add_argument("--dimuons", help="the CSV file of CERN Open Data record 700")
parser.add_argument("--shard", nargs=2, type=int, default=(0, 1), metavar=("INDEX", "COUNT"))
parser.add_argument("--output", type=Path, default=Path("results/validation/search"))
arguments = parser.parse_args()

directory = arguments.output / arguments.study
directory.mkdir(parents=True, exist_ok=True)
shard_index, shard_count = arguments.shard
cases = list(STUDIES[arguments.study](Inputs(arguments.qcd, arguments.dimuons)))
for labels, run_case in cases[shard_index::shard_count]:
    if not (path := directory / f"{'-'.join(map(str, labels.values()))}.json").exists():
        row = labels | run_case(create_rng("search", arguments.study, labels))
        path.write_text(json.dumps(row))
        print(row, flush=True)

rows = pd.DataFrame(json.loads(path.read_text()) for path in sorted(directory.glob("*.json")))
groups = rows.groupby([name for name in cases[0][0] if name != "draw"])
summary = groups.significance.agg(["size", "median", "max"])
summary["narrow max"] = groups.narrow_significance.max()
summary["untestable"] = groups.untestable.mean()
for level in (0.05, 0.01):
    summary[f"p<{level}"] = groups.pvalue.agg(lambda values, level=level: (values < level).mean())
print(summary.round(3).to_string())
