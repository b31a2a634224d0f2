"""LHE and HepMC files, split into the text of their events without parsing it.

Shards use this to skip to their own events, so that no two read or shower the same one.
"""

import hashlib
import itertools
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from kitchensink._utils.atomic import PathLike, write_atomically
from kitchensink.errors import InputError
from kitchensink.io.compression import open_decompressed, read_decompressed_head

FOOTERS = {
    "lhe": b"</LesHouchesEvents>\n",
    "hepmc2": b"HepMC::IO_GenEvent-END_EVENT_LISTING\n",
    "hepmc3": b"HepMC::Asciiv3-END_EVENT_LISTING\n",
}
_SIGNATURES = {
    "lhe": b"<LesHouchesEvents",
    "hepmc2": b"HepMC::IO_GenEvent",
    "hepmc3": b"HepMC::Asciiv3",
}
_READ_BYTES = 1 << 18
_WEIGHT_TOLERANCE = 1e-3  # relative; LHE files round a constant weight


def detect_format(path: PathLike) -> str | None:
    """Return a key of FOOTERS, or None for any other file."""
    head = read_decompressed_head(path)
    return next((name for name, signature in _SIGNATURES.items() if signature in head), None)


def _split_lhe(file: BinaryIO) -> Iterator[bytes]:
    lines, closing_tag = [], b"</init>"
    for line in file:
        lines.append(line)
        if closing_tag in line and line.lstrip().startswith(closing_tag):
            yield b"".join(lines)
            lines, closing_tag = [], b"</event>"
    if closing_tag == b"</init>" or FOOTERS["lhe"].strip() not in b"".join(lines):
        raise EOFError("it lacks </init> or </LesHouchesEvents>")


def _remove_footer(event: bytes) -> bytes:
    """Remove the listing's last line, which concatenated files have between events too."""
    # Most events have no "H", and the search for one byte is vectorised.
    return event.partition(b"HepMC::")[0] if b"H" in event else event


def _split_hepmc(file: BinaryIO) -> Iterator[bytes]:
    text, is_header = b"", True
    while data := file.read(max(_READ_BYTES, len(text))):
        text, start = text + data, 0
        for match in re.finditer(rb"\nE ", text):
            block, start = text[start : match.start() + 1], match.start() + 1
            yield block if is_header else _remove_footer(block)
            is_header = False
        text = text[start:]
    if b"END_EVENT_LISTING" not in text:
        raise EOFError("it lacks the line END_EVENT_LISTING")
    yield text if is_header else _remove_footer(text)


def iter_blocks(path: PathLike) -> Iterator[bytes]:
    """Yield the text before the first event, then the text of each event."""
    if (format_name := detect_format(path)) is None:
        raise InputError(f"{path}: is not an LHE, HepMC 2 or HepMC 3 text file. Give one of these.")
    try:
        with open_decompressed(path) as file:
            yield from _split_lhe(file) if format_name == "lhe" else _split_hepmc(file)
    except EOFError as error:
        raise InputError(f"{path}: is truncated ({error}). Copy or generate it again.") from error
    except Exception as error:  # the codecs' exceptions share no base class
        raise InputError(f"{path}: cannot be read ({error}). Copy it again.") from error


def count_events(path: PathLike) -> int:
    return sum(1 for _ in iter_blocks(path)) - 1


def _parse_weight(event: bytes, format_name: str) -> float:
    """Parse the nominal weight, which is the first."""
    if format_name == "hepmc2":
        fields = event[: event.index(b"\n")].split()
        weights = fields[13 + int(fields[11]) :]  # after the random states and the weight count
        return float(weights[0]) if weights else 1
    pattern = rb"<event\b[^>]*>\s*\S+\s+\S+\s+(\S+)" if format_name == "lhe" else rb"\nW (\S+)"
    return (
        float(match[1].upper().replace(b"D", b"E")) if (match := re.search(pattern, event)) else 1
    )


def inspect_events(path: PathLike) -> dict[str, Any]:
    """Return the format, the event count, whether weights vary, and the SHA-256 of the text."""
    blocks, format_name = iter_blocks(path), detect_format(path) or ""
    checksum, event_count = hashlib.sha256(next(blocks)), 0
    low, high = float("inf"), -float("inf")
    for event in blocks:
        checksum.update(event)
        try:
            weight = _parse_weight(event, format_name)
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}: entry {event_count} (counted from 0) has no valid weight ({error}). "
                "Repair or remove the event."
            ) from error
        low, high, event_count = min(low, weight), max(high, weight), event_count + 1
    return {
        "format": format_name,
        "event_count": event_count,
        "is_weighted": high - low > _WEIGHT_TOLERANCE * max(abs(low), abs(high)),
        "sha256": checksum.hexdigest(),
    }


def write_slice(source: PathLike, start: int, stop: int, target: PathLike) -> None:
    """Write a complete, uncompressed file with the events in [`start`, `stop`)."""
    blocks = iter_blocks(source)
    with write_atomically(target) as temporary_path, temporary_path.open("wb") as file:
        file.write(next(blocks))
        file.writelines(itertools.islice(blocks, start, stop))
        file.write(FOOTERS[detect_format(source) or ""])
