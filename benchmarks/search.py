"""The checks, search, limit and reach of one hypothesis with 56 features. They have no peer."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, Stopwatch, build_row, measure_case, measure_workflow
from benchmarks.synthetic import write_peak, write_spectrum

CENTER, COLUMN_COUNT, INJECTION_COUNT, SIGNAL_COUNT = 3500, 56, 8, 2000
EVENT_COUNTS = (10_000, 100_000)


def run_library(stopwatch: Stopwatch, directory: str, stage: str, member_count: int = 20) -> None:
    import pandas as pd

    from kitchensink.search import compute_upper_limit, scan

    data = pd.read_parquet(f"{directory}/data.parquet")
    if stage == "search":
        with stopwatch.time_block():
            scan(data.mjj, data, CENTER, n_members=member_count)
    else:
        signal = pd.read_parquet(f"{directory}/signal.parquet")
        with stopwatch.time_block():
            arguments = data.mjj, data, signal.mjj, signal, CENTER
            compute_upper_limit(*arguments, n_injections=INJECTION_COUNT)


def prepare_data(directory: Path, event_count: int) -> dict[str, Any]:
    """Write the searched events to a new `directory`, and return the config of their search."""
    directory.mkdir()
    measure_case(write_spectrum, directory / "data.parquet", event_count, COLUMN_COUNT)
    samples = {"data": {"role": "unlabelled", "files": "data.parquet"}}
    return {"name": "run", "samples": samples, "search": {"centers": [CENTER]}}


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    signal = {"role": "signal", "files": "signal.parquet", "mass": CENTER}
    for event_count in EVENT_COUNTS:
        run_directory = directory / str(event_count)
        config = prepare_data(run_directory, event_count)
        measure_case(write_peak, run_directory / "signal.parquet", SIGNAL_COUNT, COLUMN_COUNT)
        config["samples"]["signal"] = signal
        config |= {
            "limits": {"injections": INJECTION_COUNT},
            "reach": {"repeats": 2, "hypotheses": 1, "targets": [5]},
        }
        for stage in ("search", "limits"):
            timing = measure_case(run_library, run_directory, stage)
            yield build_row(f"library, {stage}, {event_count} events", timing)
        blind_config = config | {"name": "blind", "search": config["search"] | {"blind": True}}
        for target in ("features", "search", "blind", "limits", "reach"):
            target_config = blind_config if target == "blind" else config
            timing = measure_workflow(run_directory, target_config, target)
            yield build_row(f"workflow, {target}, {event_count} events", timing)
