"""Weights, cross-sections and generator settings in the text of LHE and HepMC files."""

import functools
import re
from collections.abc import Sequence

# Generators' names of the nominal weight, in lower case and in order of preference.
_NOMINAL_NAMES = (b"weight", b"default", b"nominal", b"0", b"", b"weight_merging=0.000")
_CROSS_SECTION_PATTERNS = {"hepmc2": rb"\nC (\S+)", "hepmc3": rb"\nA 0 GenCrossSection (\S+)"}
_RUN_CARD_KEYS = ("ickkw", "xqcut", "maxjetflavor", "alpsfact", "ktdurham", "ptlund")
_GLUON = 21


def _parse_number(text: bytes) -> float:
    return float(text.upper().replace(b"D", b"E"))  # Fortran's exponent


@functools.cache
def _find_nominal_index(names: Sequence[bytes]) -> int:
    names = [name.strip().lower() for name in names]
    return next((names.index(name) for name in _NOMINAL_NAMES if name in names), 0)


def _locate_hepmc_weights(header: bytes, event: bytes, format_name: str) -> list[re.Match[bytes]]:
    """Return the matches of the first weight and of the nominal one, or nothing if it has none."""
    if format_name == "hepmc2":
        fields = list(re.compile(rb"\S+").finditer(event, 0, event.index(b"\n")))
        weights = fields[13 + int(fields[11][0]) :]  # after the random states and the weight count
        line = re.match(rb"(?:[^\nV].*\n)*?N (.*)", event)
        names = re.findall(rb'"([^"]*)"', line[1]) if line else []
    else:
        line = re.search(rb"\nW (.*)", event)
        weights = list(re.compile(rb"\S+").finditer(event, *line.span(1))) if line else []
        line = re.search(rb"\nW (.*)", header)
        names = line[1].split(rb"\|" if rb"\|" in line[1] else None) if line else []
    return [weights[0], weights[_find_nominal_index(tuple(names))]] if weights else []


def parse_weight(header: bytes, event: bytes, format_name: str) -> float:
    """Parse an event's nominal weight. HepMC's is chosen by its name, or else is the first."""
    if format_name == "lhe":
        match = re.search(rb"<event\b[^>]*>\s*\S+\s+\S+\s+(\S+)", event)
        return _parse_number(match[1]) if match else 1.0
    weights = _locate_hepmc_weights(header, event, format_name)
    return _parse_number(weights[1][0]) if weights else 1.0


def put_nominal_weight_first(header: bytes, event: bytes, format_name: str) -> bytes:
    """Overwrite the first weight of a HepMC event, which Delphes reads, with the nominal one."""
    if format_name == "lhe" or not (weights := _locate_hepmc_weights(header, event, format_name)):
        return event
    first, nominal = weights
    return event[: first.start()] + nominal[0] + event[first.end() :]


def extract_init_block(header: bytes) -> bytes:
    """Return the <init> element, with which the text before an LHE file's events ends."""
    starts = [match.start() for match in re.finditer(rb"<init[\s>]", header)]
    return header[starts[-1] :] if starts else b""


def parse_cross_section(header: bytes, last_event: bytes, format_name: str) -> float | None:
    """Parse the file's cross-section in pb. HepMC has a running value, so the last one counts."""
    if format_name == "lhe":
        fields = extract_init_block(header).partition(b">")[2].split()
        values = fields[10 : 10 + 4 * int(fields[9]) : 4]  # one line of four for each process
    else:
        values = re.findall(_CROSS_SECTION_PATTERNS[format_name], last_event)[:1]
    return total if (total := sum(map(_parse_number, values))) > 0 else None


def parse_run_card(header: bytes) -> dict[str, float]:
    """Parse the settings of jet matching from the MadGraph run card in an LHE header."""
    pattern = rb"(?im)^\s*([-+]?[\d.]+(?:[de][-+]?\d+)?)\s*=\s*%b\b"
    matches = {key: re.search(pattern % key.encode(), header) for key in _RUN_CARD_KEYS}
    return {key: _parse_number(match[1]) for key, match in matches.items() if match}


def count_hard_partons(event: bytes, max_flavor: int) -> int:
    """Count an LHE event's outgoing light partons that are not from the decay of a resonance."""
    _, counts, *lines = event[event.index(b"<event") :].splitlines()
    count = 0
    for line in lines[: int(counts.split()[0])]:
        pdg_id, status, mother = map(int, line.split()[:3])
        count += status == 1 and mother <= 2 and (abs(pdg_id) <= max_flavor or pdg_id == _GLUON)
    return count
