import argparse
import importlib
import platform
import tempfile
from pathlib import Path

from benchmarks.harness import write_rows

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
    "cwola",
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
    with tempfile.TemporaryDirectory(dir="results/benchmarks") as directory:
        module = importlib.import_module(f"benchmarks.{stage}")
        write_rows(stage, module.iter_rows(Path(directory).resolve(), not arguments.no_peers))
