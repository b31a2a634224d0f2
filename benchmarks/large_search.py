"""The search of one hypothesis in one and ten million events with 56 features.

The classifier has a fifth of the default members. Its time is proportional to their number.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, build_row, measure_case, measure_workflow
from benchmarks.search import prepare_data, run_library

MEMBER_COUNT = 4


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    prepare_data(directory / "compilation", 10_000)
    measure_case(run_library, directory / "compilation", "search", 1)
    for event_count in (1_000_000, 10_000_000):
        config = prepare_data(run_directory := directory / str(event_count), event_count)
        config["search"]["members"] = MEMBER_COUNT
        timing = measure_workflow(run_directory, config, "search")
        yield build_row(f"workflow, {event_count} events", timing)
        timing = measure_case(run_library, run_directory, "search", MEMBER_COUNT)
        yield build_row(f"library, {event_count} events", timing)
