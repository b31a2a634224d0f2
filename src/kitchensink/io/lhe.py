"""Les Houches events as a table of their two leading outgoing particles."""

import io
import itertools
import math
import operator

import numpy as np
import pandas as pd
import pylhe

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.visibility import INVISIBLE_PDG_IDS
from kitchensink.io.event_fields import extract_init_block
from kitchensink.io.event_text import FOOTERS, iter_blocks
from kitchensink.io.tables import Frames

_FIELDS = ("px", "py", "pz", "e")
_get_fields = operator.attrgetter(*_FIELDS)
_ABSENT_PARTICLE = (0, 0, 0, 0)
_PARSED_EVENTS = 2000  # at a time, which bounds the text in memory


def _to_row(event: pylhe.LHEEvent) -> tuple[float, ...]:
    """Return the weight and the _FIELDS of two particles, with zeros for an absent one."""
    visible = [
        _get_fields(p)
        for p in event.particles
        if p.status == 1 and abs(p.id) not in INVISIBLE_PDG_IDS
    ]
    visible.sort(key=lambda fields: -math.hypot(fields[0], fields[1]))
    visible += _ABSENT_PARTICLE, _ABSENT_PARTICLE
    return event.eventinfo.weight, *visible[0], *visible[1]


def _to_frame(rows: np.ndarray) -> pd.DataFrame:
    particles = rows[:, 1:].reshape(-1, 2, len(_FIELDS))
    columns = {"mjj": compute_invariant_mass(particles.sum(axis=1))}
    for index in range(2):
        fields = zip(_FIELDS, particles[:, index].T, strict=True)
        columns |= {f"{field}{index + 1}": values for field, values in fields}
    return pd.DataFrame(columns | {"weight": rows[:, 0]})


def iter_frames(path: PathLike, start: int, stop: int, size: int) -> Frames:
    blocks = iter_blocks(path)
    # Only <init>: generators copy their cards into <header>, which is then often invalid XML.
    header = b'<LesHouchesEvents version="3.0">\n' + extract_init_block(next(blocks))
    events = itertools.islice(blocks, start, stop)
    for texts in itertools.batched(events, min(size, _PARSED_EVENTS), strict=False):
        stream = io.BytesIO(b"".join([header, *texts, FOOTERS["lhe"]]))
        rows = list(map(_to_row, pylhe.LHEFile.frombuffer(stream, with_attributes=False).events))
        if len(rows) != len(texts):  # pylhe stops at invalid XML, and only warns
            raise InputError(
                f"{path}: entry {start + len(rows)} (counted from 0) is not valid XML. Repair or "
                "remove the event."
            )
        yield _to_frame(np.array(rows, dtype=np.float64))
        start += len(rows)
