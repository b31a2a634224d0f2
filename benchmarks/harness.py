"""Timing a case in a separate process, which measures its cold start and peak memory too."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

type Row = dict[str, str | float | None]
type Case = Callable[..., None]
_ROOT = Path(__file__).parents[1]
COMMAND_CODE = "from kitchensink.cli.main import main; main()"
_CASE_SCRIPT = """
import dataclasses, importlib, json, sys
from benchmarks.harness import Stopwatch
module, name, arguments = json.loads(sys.argv[1])
getattr(importlib.import_module(module), name)(stopwatch := Stopwatch(), *arguments)
print(json.dumps(dataclasses.asdict(stopwatch)))
"""


@dataclass
class Stopwatch:
    work_seconds: float = 0.0  # for the whole task, extrapolated where only a part was run
    measured_seconds: float = 0.0
    note: str = ""
    peer_seconds: float = 0.0  # set by a case that alternates with its peer

    @contextmanager
    def time_block(self, scale: float = 1) -> Iterator[None]:
        """Time the block, and count it `scale` times in `work_seconds`."""
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        self.work_seconds = self.work_seconds + scale * seconds
        self.measured_seconds = self.measured_seconds + seconds


@dataclass(frozen=True)
class Timing:
    work_seconds: float
    cold_seconds: float  # includes starting Python, imports, reading input and loading kernels
    megabytes: float
    cores: int
    note: str = ""
    peer_seconds: float = 0.0


def _run_command(command: list[str], cores: int, directory: Path) -> tuple[str, float, float]:
    """Return the command's output, wall time in seconds and peak memory in MB."""
    thread_limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(cores))
    cpu_ids = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=directory,
        env=os.environ | thread_limits,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cpu_ids),
    )
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output[-5000:])
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def measure_case(case: Case, *arguments: object, cores: int = 1) -> Timing:
    """Run `case(stopwatch, *arguments)` in a subprocess. Paths are passed as strings."""
    call = json.dumps([case.__module__, case.__name__, arguments], default=str)
    output, seconds, megabytes = _run_command(
        [sys.executable, "-c", _CASE_SCRIPT, call], cores, _ROOT
    )
    stopwatch = Stopwatch(**json.loads(output.splitlines()[-1]))
    return Timing(
        stopwatch.work_seconds,
        stopwatch.work_seconds + seconds - stopwatch.measured_seconds,
        megabytes,
        cores,
        stopwatch.note,
        stopwatch.peer_seconds,
    )


def measure_workflow(
    directory: Path, config: Mapping[str, object], *arguments: str, cores: int = 1
) -> Timing:
    """Time one run of `kitchensink`. The memory is the peak of its largest job."""
    (directory / "config.json").write_text(json.dumps(config))
    command = [sys.executable, "-c", COMMAND_CODE, *arguments, "--cores", str(cores)]
    command += ["--configfile", "config.json"]
    _, seconds, megabytes = _run_command(command, cores, directory)
    return Timing(seconds, seconds, megabytes, cores)


def round_significant(value: float) -> float:
    return float(f"{value:.3g}")


def build_row(case: str, timing: Timing, peer_name: str = "", peer: Timing | None = None) -> Row:
    return {
        "case": case,
        "cores": timing.cores,
        "seconds": round_significant(timing.work_seconds),
        "cold_seconds": round_significant(timing.cold_seconds),
        "megabytes": round(timing.megabytes),
        "peer": peer_name,
        "peer_seconds": round_significant(peer.work_seconds) if peer else None,
        "peer_megabytes": round(peer.megabytes) if peer else None,
        "ratio": round_significant(peer.work_seconds / timing.work_seconds) if peer else None,
        "cold_ratio": round_significant(peer.cold_seconds / timing.cold_seconds) if peer else None,
        "note": "; ".join(side.note for side in (timing, peer) if side and side.note),
    }


def measure_peers(
    with_peers: bool, cases: Mapping[str, Case], *arguments: object
) -> dict[str, Timing]:
    """Time each peer's case, or none unless `with_peers`."""
    return {name: measure_case(case, *arguments) for name, case in cases.items() if with_peers}


def build_rows(case: str, timing: Timing, peers: Mapping[str, Timing]) -> list[Row]:
    """Return one row for each peer, or a single row if there is no peer."""
    return [build_row(case, timing, *peer) for peer in peers.items()] or [build_row(case, timing)]


def write_rows(stage: str, rows: Iterable[Row]) -> None:
    """Print each of `rows` as it is measured, and then write them to results/benchmarks/."""
    finished = []
    for row in rows:
        print(", ".join(f"{key} {value}" for key, value in row.items() if value), flush=True)
        finished.append(row)
    with Path(f"results/benchmarks/{stage}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(finished[0]))
        writer.writeheader()
        writer.writerows(finished)
