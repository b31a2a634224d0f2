"""LHE and HepMC files, split into the text of their events without parsing it.

Shards use this to skip to their own events, so that no two read or shower the same one.
"""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from kitchensink._utils.atomic import PathLike, write_atomically
from kitchensink.errors import InputError
from kitchensink.events.normalisation import GeneratorRecord
from kitchensink.io import event_fields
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


def iter_weighted_events(
    path: PathLike, header: bytes, events: Iterable[bytes], start: int = 0
) -> Iterator[tuple[bytes, float]]:
    """Yield the text and the nominal weight of `events`, the first of which is entry `start`."""
    format_name = detect_format(path) or ""
    for entry, event in enumerate(events, start):
        try:
            yield event, event_fields.parse_weight(header, event, format_name)
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}: entry {entry} (counted from 0) has no valid weight ({error}). "
                "Repair or remove the event."
            ) from error


def inspect_events(path: PathLike) -> dict[str, Any]:
    """Return the format, the event count, the SHA-256 of the text, and a GeneratorRecord.

    `run_card` has MadGraph's matching settings, and for MLM matching `max_parton_count`.
    """
    blocks, format_name = iter_blocks(path), detect_format(path) or ""
    header, event, event_count = next(blocks), b"", 0
    checksum, low, high = hashlib.sha256(header), math.inf, -math.inf
    run_card, parton_count = event_fields.parse_run_card(header), 0
    generator: GeneratorRecord = {}
    try:
        for event, weight in iter_weighted_events(path, header, blocks):
            checksum.update(event)
            low, high, event_count = min(low, weight), max(high, weight), event_count + 1
            if format_name == "lhe" and run_card.get("ickkw") == 1:
                count = event_fields.count_hard_partons(event, int(run_card.get("maxjetflavor", 4)))
                parton_count = max(parton_count, count)
        if cross_section := event_fields.parse_cross_section(header, event, format_name):
            generator["cross_section_pb"] = cross_section
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{path}: has an invalid cross-section or particle line ({error}). Generate it again."
        ) from error
    if event_count:
        generator["weight_name"], generator["weight_range"] = "weight", [low, high]
    return {
        "format": format_name,
        "event_count": event_count,
        "sha256": checksum.hexdigest(),
        "generator": generator,
        "run_card": run_card | {"max_parton_count": parton_count},
    }


def write_slice(source: PathLike, start: int, stop: int, target: PathLike) -> None:
    """Write a complete, uncompressed input of Delphes with the events in [`start`, `stop`)."""
    blocks, format_name = iter_blocks(source), detect_format(source) or ""
    with write_atomically(target) as temporary_path, temporary_path.open("wb") as file:
        file.write(header := next(blocks))
        for event in itertools.islice(blocks, start, stop):
            file.write(event_fields.put_nominal_weight_first(header, event, format_name))
        file.write(FOOTERS[format_name])
