"""Each reader against its library's bare read of the same columns, at one and ten times the size.

Times are CPU seconds. A ratio above 1/1.3 meets the target.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness import Row, Stopwatch, build_row, measure_case, round_significant
from benchmarks.reader_formats import FORMATS

_PASS_COUNTS = {1: 3, 10: 1}  # by scale
_MIN_COMPARISON_PASSES, _MIN_COMPARISON_SECONDS = 7, 2.0


def write_file(_: Stopwatch, name: str, path: str, scale: int) -> None:
    FORMATS[name].write(path, FORMATS[name].event_count * scale)


def _time_pass(read: Callable[[str], object], path: str) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def _read_with_reader(reader_name: str, path: str) -> None:
    """Read a file in chunks, as a job does once the plan has selected its reader."""
    from kitchensink.io.readers import READERS, EventReader

    reader = READERS[reader_name](path)
    if isinstance(reader, EventReader):
        deque(reader.iter_particles(0, 2**62, 2000), maxlen=0)
    else:
        deque(reader.iter_frames(0, 2**62, 200_000), maxlen=0)


def _create_read_function(path: str) -> Callable[[str], None]:
    from kitchensink.io.readers import open_reader

    return partial(_read_with_reader, open_reader(path).name)


def time_reader(stopwatch: Stopwatch, path: str, small_path: str, scale: int) -> None:
    read = _create_read_function(path)
    read(small_path)  # imports the libraries
    times = [_time_pass(read, path) for _ in range(_PASS_COUNTS[scale])]
    stopwatch.work_seconds, stopwatch.measured_seconds = min(times), sum(times)


def compare_with_library(stopwatch: Stopwatch, name: str, path: str) -> None:
    """Take the median ratio of adjacent passes, since these run under nearly the same load."""
    reads = _create_read_function(path), FORMATS[name].read
    for read in reads:
        read(path)  # imports the libraries
    times: list[list[float]] = []
    while len(times) < _MIN_COMPARISON_PASSES or sum(map(sum, times)) < _MIN_COMPARISON_SECONDS:
        times.append([_time_pass(read, path) for read in reads])
    stopwatch.peer_seconds = median(library for _, library in times)
    overhead = median(ours / library for ours, library in times)
    stopwatch.work_seconds = overhead * stopwatch.peer_seconds


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    for name, file_format in FORMATS.items():
        paths = {scale: directory / f"{scale}.{file_format.suffix}" for scale in _PASS_COUNTS}
        for scale, path in paths.items():
            measure_case(write_file, name, path, scale)
            timing = measure_case(time_reader, path, paths[1], scale)
            row = build_row(f"{name}, {file_format.event_count * scale} events", timing)
            if with_peers and scale == 1:
                comparison = measure_case(compare_with_library, name, path)
                row["peer"] = file_format.library
                row["peer_seconds"] = round_significant(comparison.peer_seconds)
                row["ratio"] = round_significant(comparison.peer_seconds / comparison.work_seconds)
            yield row
        for path in paths.values():
            path.unlink()
