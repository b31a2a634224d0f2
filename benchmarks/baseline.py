"""Whole tasks with default settings, as ratios of CPU time to a checkout of an earlier commit.

Usage: python -m benchmarks.baseline CHECKOUT [CASE...]

Both checkouts run in this environment on one core, after a small search has compiled their kernels.
Only `first_search` starts without compiled kernels.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import COMMAND_CODE, Row, measure_case, round_significant, write_rows
from benchmarks.synthetic import write_peak, write_spectrum

_ROOT = Path(__file__).parents[1]
_LIBRARY_SETUP = """
import pandas as pd
from kitchensink.search import compute_upper_limit, scan
data = pd.read_parquet("../data.parquet")
"""


@dataclass(frozen=True)
class Checkout:
    root: Path
    directory: Path  # the working directory, whose parent has the case's input files

    def run_python(self, code: str, *arguments: str, **variables: str) -> float:
        """Return the CPU time in seconds of the process and all its descendants."""
        variables |= {"PYTHONPATH": str(self.root / "src")}
        variables |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command, environment = [sys.executable, "-c", code, *arguments], os.environ | variables
        process = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, text=True
        )
        if process.returncode:
            raise RuntimeError(process.stderr[-5000:])
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start

    def run_workflow(self, *arguments: str, **variables: str) -> float:
        return self.run_python(COMMAND_CODE, *arguments, "--cores", "1", **variables)


type Task = Callable[[Checkout], float]


def write_table(directory: Path, event_count: int, column_count: int) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(event_count, column_count))).add_prefix("x")
    table.assign(mjj=2700 + rng.exponential(450, event_count)).to_parquet(
        directory / "data.parquet"
    )


def create_library_task(statement: str) -> Task:
    return lambda checkout: checkout.run_python(_LIBRARY_SETUP + statement)


def prepare_small_search(directory: Path) -> Task:
    """One hypothesis in 20,000 events with four features, with its figures and the report."""
    write_table(directory, 20_000, 4)
    samples = {"data": {"role": "unlabelled", "files": "../data.parquet"}}
    config = {"name": "run", "samples": samples, "search": {"centers": [3500]}}
    (directory / "config.json").write_text(json.dumps(config))
    return lambda checkout: checkout.run_workflow("--configfile", "../config.json")


def prepare_scan(directory: Path) -> Task:
    """3 to 4.5 TeV in 229,000 synthetic events with 1034 features."""
    measure_case(write_spectrum, directory / "data.parquet", 229_000)
    return create_library_task("scan(data.mjj, data, mass_range=(3000, 4500))")


def prepare_hypothesis(directory: Path) -> Task:
    """One hypothesis in a million events with two features."""
    write_table(directory, 1_000_000, 2)
    return create_library_task("scan(data.mjj, data, 3500)")


def prepare_limit(directory: Path) -> Task:
    """One signal in 100,000 synthetic events with 56 features."""
    measure_case(write_spectrum, directory / "data.parquet", 100_000, 56)
    measure_case(write_peak, directory / "signal.parquet", 2000, 56)
    return create_library_task(
        'signal = pd.read_parquet("../signal.parquet")\n'
        "compute_upper_limit(data.mjj, data, signal.mjj, signal, 3500)"
    )


def prepare_first_search(directory: Path) -> Task:
    """`init` and `unblind` on the demo's QCD, including the compilation of all kernels."""

    def run_task(checkout: Checkout) -> float:
        cache = {"XDG_CACHE_HOME": str(checkout.directory / "cache"), "NUMBA_CACHE_DIR": ""}
        path = str(_ROOT / "resources/demo/dijet/qcd_inclusive.root")
        seconds = checkout.run_python(COMMAND_CODE, "init", path, "-o", "run.yaml", **cache)
        return seconds + checkout.run_workflow("unblind", "--configfile", "run.yaml", **cache)

    return run_task


def prepare_demo(directory: Path) -> Task:
    """Each checkout's own demo."""
    return lambda checkout: checkout.run_workflow()


CASES = {
    "small_search": prepare_small_search,
    "hypothesis": prepare_hypothesis,
    "scan": prepare_scan,
    "limit": prepare_limit,
    "first_search": prepare_first_search,
    "demo": prepare_demo,
}


def measure_ratio(case: str, baseline: Path) -> Row:
    with tempfile.TemporaryDirectory(dir="results/benchmarks") as name:
        task = CASES[case](Path(name).resolve())
        seconds, baseline_seconds = (
            task(Checkout(root, Path(tempfile.mkdtemp(dir=name)).resolve()))
            for root in (_ROOT, baseline)
        )
    return {
        "case": case,
        "cpu_seconds": round_significant(seconds),
        "baseline_cpu_seconds": round_significant(baseline_seconds),
        "ratio": round_significant(baseline_seconds / seconds),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.baseline")
    parser.add_argument("checkout", type=Path, help="as `git worktree add` creates it")
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    arguments = parser.parse_args()
    if not ((baseline := arguments.checkout.resolve()) / "src/kitchensink").is_dir():
        parser.error(f"{baseline} has no src/kitchensink; give the root of a checkout")
    Path("results/benchmarks").mkdir(parents=True, exist_ok=True)
    measure_ratio("small_search", baseline)  # compiles the kernels
    write_rows("baseline", (measure_ratio(case, baseline) for case in arguments.cases or CASES))
