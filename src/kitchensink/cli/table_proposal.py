"""Proposing how to read a table for a search, from its column names and a sample of its rows."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kitchensink.events.column_scope import ColumnScope, find_momentum_columns
from kitchensink.events.vector_members import to_component_name
from kitchensink.features.dijet_tables import find_mass_columns
from kitchensink.features.role_names import infer_role
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.numeric import to_numbers

# Names of the mass of a system, in lower case and without punctuation.
_SYSTEM = r"(ll|ee|mm|mumu|emu|tautau|4l|yy|gg|aa|12|inv|invariant|pair|z|di[a-z]+)"
_MASS_NAME = re.compile(rf"(m|mass){_SYSTEM}?|{_SYSTEM}(m|mass)")
# The mass of one named particle, as in B0_M. Several masses of it can follow its name.
_CANDIDATE_MASS = re.compile(r"(.+)_(?:m|mm|mass)", re.IGNORECASE)
_MOMENTUM = re.compile(r".+_(p[xyzte]?|e|eta|phi)", re.IGNORECASE)
_PREFERRED_OBJECTS = ("mu", "lep", "el", "photon", "fatjet")
_UNNAMED_COLUMN = re.compile(r"(column_)?\d+")
_MASS_TOLERANCE = 0.05
_MIN_DISTINCT_MASSES = 20


@dataclass
class TableProposal:
    """The config keys for a table. `mass` is None if there is none, or for the LHCO's jets."""

    mass: str | None = None
    basis: str = ""  # why that is the mass; empty if the table has none
    is_dijet: bool = False
    has_names: bool = True
    definitions: dict[str, str] = field(default_factory=dict)
    selection: list[str] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)  # the reason for each column
    is_candidate: bool = False  # whether `mass` is that of a reconstructed decay
    resolution: float | None = None  # relative, if the table has the mass's uncertainty

    @property
    def settings(self) -> TableSettings:
        roles = {self.mass: "mass"} if self.mass else {}
        roles |= dict.fromkeys(self.ignored, "ignored")
        return TableSettings(roles, {}, self.definitions, self.selection)


def _normalise_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def quote_column(name: str) -> str:
    """Return `name` as an expression refers to it."""
    return name if name.isidentifier() else f"`{name}`"


def find_object_pair(columns: list[str]) -> tuple[str, str] | None:
    """Find two objects with complete momenta. Leptons take precedence over jets.

    >>> find_object_pair(["pt1", "eta1", "phi1", "pt2", "eta2", "phi2"])
    ('1', '2')
    """
    names: dict[str, str] = {}
    for column in map(to_component_name, columns):
        for match in re.finditer("p[tx]", column, re.IGNORECASE):
            name = re.sub(
                r"\W|_+$|^_+|_+(?=_)", "", column[: match.start()] + column[match.end() :]
            )
            if name and infer_role(column) == "feature" and find_momentum_columns(name, columns):
                names.setdefault(_normalise_name(name), name)
    groups: dict[str, list[str]] = {}
    for key, name in sorted(names.items(), key=lambda item: (len(item[0]), item[0])):
        groups.setdefault(re.sub(r"\d+", "", key), []).append(name)
    pairs = [group for group in groups.values() if len(group) > 1]
    pairs.sort(key=lambda group: not group[0].lower().startswith(_PREFERRED_OBJECTS))
    if len(names) == 2:  # such as muplus and muminus
        pairs.append(list(names.values()))
    return (pairs[0][0], pairs[0][1]) if pairs else None


def _propose_unnamed_columns(numbers: pd.DataFrame) -> TableProposal:
    """Without names, a label cannot be told from a flag, so neither becomes a feature."""
    flags = [str(name) for name in numbers if numbers[name].isin((0, 1)).all()]
    proposal = TableProposal(has_names=False)
    proposal.ignored = dict.fromkeys(flags, "only 0 and 1, so possibly a truth label")
    for name, column in numbers.items():
        if (column > 0).all() and (column % 1).nunique() >= _MIN_DISTINCT_MASSES:
            proposal.mass, proposal.basis = str(name), "a guess, since the columns have no names"
            break
    return proposal


def _can_be_mass(column: pd.Series) -> bool:
    """Exclude a column that is constant, or that has a placeholder such as 0 in most rows."""
    return (column.nunique() > 1 or len(column) == 1) and column.median() > 0


def _find_candidate_mass(numbers: pd.DataFrame, pair_mass: np.ndarray | None) -> str | None:
    """Find the mass of the heaviest particle, if that can be the parent of the pair of objects."""
    names = [
        name
        for name in numbers.columns
        if _CANDIDATE_MASS.fullmatch(name) and infer_role(name) == "feature"
    ]
    stems = [re.sub(r"\d+", "", name) for name in names]  # jet1_m and jet2_m are not parents
    names = [name for name, stem in zip(names, stems, strict=True) if stems.count(stem) == 1]
    if not (names := [name for name in names if _can_be_mass(numbers[name])]):
        return None
    heaviest = max(names, key=lambda name: numbers[name].median())
    particle = heaviest.rpartition("_")[0]
    mass = next((n for n in names if n.lower() == f"{particle}_m".lower()), heaviest)
    is_lighter = pair_mass is not None and numbers[mass] < (1 - _MASS_TOLERANCE) * pair_mass
    return None if np.mean(is_lighter) > _MASS_TOLERANCE else mass


def _propose_candidate(numbers: pd.DataFrame, mass: str) -> TableProposal:
    """Ignore the particle's other masses, and the momenta of it and of its decay products."""
    particle = re.escape(mass.rpartition("_")[0])
    proposal = TableProposal(mass, "the mass of the heaviest particle", is_candidate=True)
    for name in numbers.columns:
        if re.fullmatch(rf"{particle}_(m|mm|mass)_?err(or)?", name, re.IGNORECASE):
            resolution = (numbers[name] / numbers[mass]).median()
            proposal.resolution = float(resolution) if 0 < resolution < 1 else None
        is_other_mass = re.fullmatch(rf"{particle}_(.+_)?(m|mm|mass)", name, re.IGNORECASE)
        is_revealing = is_other_mass or _MOMENTUM.fullmatch(name)
        if is_revealing and name != mass and infer_role(name) == "feature":
            proposal.ignored[name] = "determines the mass"
    return proposal


def _propose_named_mass(numbers: pd.DataFrame) -> TableProposal:
    columns = numbers.columns.tolist()
    dijet_columns, _ = find_mass_columns(columns)
    if len(dijet_columns) > 1:
        return TableProposal(basis="the invariant mass of the two jets", is_dijet=True)
    names = [*dijet_columns, *(n for n in columns if _MASS_NAME.fullmatch(_normalise_name(n)))]
    if mass := next((name for name in names if _can_be_mass(numbers[name])), None):
        return TableProposal(mass, "from its name", is_dijet=mass in dijet_columns)
    measured = [name for name in columns if infer_role(name) not in ("identifier", "weight")]
    column = numbers[measured[0]] if len(measured) == 1 else pd.Series()
    if column.nunique() >= _MIN_DISTINCT_MASSES and _can_be_mass(column):
        return TableProposal(measured[0], "the only measured column", has_names=False)
    return TableProposal()


def propose_table_settings(frame: pd.DataFrame, path: str) -> TableProposal:
    """Propose the mass of the table of which `frame` is a sample."""
    numbers = pd.DataFrame(to_numbers(frame), columns=frame.columns).dropna(axis=1, how="all")
    columns = numbers.columns.tolist()
    if all(map(_UNNAMED_COLUMN.fullmatch, columns)):
        return _propose_unnamed_columns(numbers)
    proposal, pair = _propose_named_mass(numbers), find_object_pair(columns)
    if proposal.basis and not proposal.mass:
        return proposal
    pair_mass = None
    if pair:
        arguments = (name if name.isidentifier() or name in "12" else f'"{name}"' for name in pair)
        expression = f"mass({', '.join(arguments)})"
        name = next(name for name in ("M", "pair_mass", "resonance_mass") if name not in frame)
        scope = ColumnScope.from_frame(numbers, {name: expression}, path)
        pair_mass = scope.read_column(name)
    if not proposal.mass and (mass := _find_candidate_mass(numbers, pair_mass)):
        return _propose_candidate(numbers, mass)
    if pair is None or pair_mass is None:
        return proposal
    if proposal.mass:
        if np.isclose(pair_mass, numbers[proposal.mass], rtol=_MASS_TOLERANCE).mean() < 0.5:
            return proposal
        # For a defined mass, the workflow excludes these by itself.
        proposal.ignored = dict.fromkeys(scope.list_object_columns(name), "determines the mass")
    else:
        proposal.mass, proposal.basis = name, f"the invariant mass of objects {' and '.join(pair)}"
        proposal.definitions = {name: expression}
    proposal.is_dijet |= bool(re.match(r".*jet|j\d", pair[0], re.IGNORECASE))
    return proposal
