"""The types of physics objects, and their columns in an object table.

An object table has one row per event. `muon2_pt` is the pT of the second muon by pT, and is NaN if
`muon_count` is below 2. Expressions can also write `muon2.pt`, and `muon.pt` for the first muon.
"""

import functools
import re
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple, get_args

# In the order in which a channel chooses its objects. `lepton` is the union of the next two, and
# `b_jet` is a subset of `jet`.
ObjectType = Literal[
    "large_jet", "lepton", "electron", "muon", "photon", "b_jet", "jet", "missing_momentum"
]
OBJECT_TYPES: Final[tuple[str, ...]] = get_args(ObjectType)
LARGE_JET: Final = "large_jet"
MISSING_MOMENTUM: Final = "missing_momentum"
LEPTON_TYPES, JET_TYPES = ("lepton", "electron", "muon"), (LARGE_JET, "b_jet", "jet")
KINEMATIC_FIELDS = ("pt", "eta", "phi", "mass")
SMALL_JET_RADIUS = 0.4
DELPHES_COLLECTIONS = {"Electron": "electron", "Muon": "muon", "Jet": "jet", "FatJet": LARGE_JET}
DELPHES_LEAVES = dict(zip(("PT", "Eta", "Phi", "Mass"), KINEMATIC_FIELDS, strict=True))
_COLUMN = re.compile(rf"({'|'.join(OBJECT_TYPES)})(?:([1-9])[_.]|\.)(.+)")


class ObjectColumn(NamedTuple):
    object_type: str
    number: int  # 1 for the leading object
    field: str

    @property
    def name(self) -> str:
        return f"{self.object_type}{self.number}_{self.field}"


@functools.cache
def parse_object_column(name: str) -> ObjectColumn | None:
    """Parse a column's name, or its alias in an expression.

    >>> parse_object_column("b_jet2_pt"), parse_object_column("muon.iso").name
    (ObjectColumn(object_type='b_jet', number=2, field='pt'), 'muon1_iso')
    """
    match = _COLUMN.fullmatch(name)
    return match and ObjectColumn(match[1], int(match[2] or 1), match[3])


def get_count_name(object_type: str) -> str:
    return f"{object_type}_count"


def map_aliases(names: Iterable[str]) -> dict[str, str]:
    """Map each of an object table's `names`, and each of their aliases, to the stored name."""
    aliases = {}
    for name in names:
        aliases[name] = name
        if column := parse_object_column(name):
            for number in (column.number, "") if column.number == 1 else (column.number,):
                aliases[f"{column.object_type}{number}.{column.field}"] = name
    return aliases
