import argparse
import csv
import importlib
import platform
import tempfile
from pathlib import Path

STAGES = [
    "readers",
    "features",
    "ensembles",
    "permutations",
    "scans",
    "networks",
    "dilepton_projection",
    "large_file",
    "inclusive",
    "search",
    "large_search",
    "mass_scan",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}")
parser.add_argument(
    "--no-peers", action="store_true", help="time only kitchensink, to compare two of its versions"
)
arguments = parser.parse_args()
stages = arguments.stages or STAGES
if unknown_stages := set(stages) - set(STAGES):
    parser.error(f"there is no stage {unknown_stages.pop()}; choose from {', '.join(STAGES)}")

print(platform.platform(), "Python", platform.python_version())
Path("results/benchmarks").mkdir(parents=True, exist_ok=True)
for stage in stages:
    rows = []
    with tempfile.TemporaryDirectory(dir="results/benchmarks") as directory:
        module = importlib.import_module(f"benchmarks.{stage}")
        for row in module.iter_rows(Path(directory).resolve(), with_peers=not arguments.no_peers):
            print(", ".join(f"{key} {value}" for key, value in row.items() if value), flush=True)
            rows.append(row)
    with Path(f"results/benchmarks/{stage}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
