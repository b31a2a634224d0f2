"""Tables of precomputed dijet features, converted to the standard names and jet order."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.dijets import MAX_MASS, compute_invariant_mass
from kitchensink.io.lhco import ANY_MASS_NAME, JET_COLUMNS, convert_tau_name
from kitchensink.io.numeric import to_finite_numbers

# The feature names of kitchensink and of the LHCO, matched case-insensitively.
_STANDARD_NAME = re.compile(r"delta_mj|(p[xyz]|m)j[12]|(tau|efp)[\d_.b]+j[12](_\d)?", re.I)
_MASS_NAME = re.compile(r"m_?jj|dijet_?mass|mass_?jj", re.I)
_LHC_ENERGY_TEV = 14
_MAX_LISTED_COLUMNS = 30


def _convert_jet_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace the LHCO's jet momenta by masses, and reorder the jets from pT to mass order."""
    jets = frame[JET_COLUMNS].to_numpy().reshape(-1, 2, 4).copy()
    mass = jets[:, :, 3].clip(min=0)  # rounding leaves some slightly negative
    jets[:, :, 3] = np.sqrt((jets[:, :, :3] ** 2).sum(axis=2) + mass**2)
    columns = {name: frame[name].to_numpy() for name in frame if name not in JET_COLUMNS}
    is_swapped = mass[:, 0] > mass[:, 1]
    for name_j1 in [name for name in columns if name.endswith("j1") and f"{name[:-1]}2" in columns]:
        name_j2 = f"{name_j1[:-1]}2"
        columns[name_j1], columns[name_j2] = np.where(
            is_swapped, (columns[name_j2], columns[name_j1]), (columns[name_j1], columns[name_j2])
        )
    masses = {"mj1": mass.min(axis=1), "delta_mj": np.ptp(mass, axis=1)}
    return pd.DataFrame(
        columns | {"mjj": compute_invariant_mass(jets.sum(axis=1))} | masses, frame.index
    )


def find_mass_columns(names: list[str]) -> tuple[list[str], list[str]]:
    """Return the columns that define mjj (JET_COLUMNS or one mass), and other mjj columns."""
    masses = sorted(filter(_MASS_NAME.fullmatch, names), key=lambda name: name != "mjj")
    jets = {name.lower(): name for name in names if name.lower() in JET_COLUMNS}
    if len(jets) == len(JET_COLUMNS):
        return list(jets.values()), masses
    return masses[:1], masses[1:]


def get_standard_names(names: list[str], path: PathLike) -> dict[str, str]:
    """Map columns to standard names. A second alias, as tau1j1_1 is of tau1j1, is omitted."""
    sources: dict[str, str] = {}
    for name in names:
        standard = convert_tau_name(name.lower()) if _STANDARD_NAME.fullmatch(name) else name
        first_source = sources.setdefault("mjj" if _MASS_NAME.fullmatch(name) else standard, name)
        if first_source != name and first_source.lower() == name.lower():
            raise InputError(f"{path}: has two columns named {standard}. Rename or remove one.")
    return {name: standard for standard, name in sources.items()}


def check_mass_unit(largest_mass: float, path: PathLike) -> None:
    if largest_mass <= _LHC_ENERGY_TEV:
        raise InputError(
            f"{path}: its largest mjj is {largest_mass:.3g}, which looks like TeV. State the unit, "
            "as in `column_units: {mjj: TeV}`, or use it as it is with `column_roles: {mjj: mass}`."
        )


def convert_columns(frame: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """Convert to finite numbers with standard names, and the LHCO's jet momenta to masses."""
    names = get_standard_names(frame.columns.tolist(), path)
    frame = to_finite_numbers(frame[list(names)], path).set_axis(list(names.values()), axis=1)
    return _convert_jet_columns(frame) if set(JET_COLUMNS) <= set(frame) else frame


def format_missing_mass(names: list[str], column_roles: Mapping[str, str], path: PathLike) -> str:
    """Return the error message for a table without a resonance variable."""
    listed = ", ".join(names[:_MAX_LISTED_COLUMNS]) + ", ..." * (len(names) > _MAX_LISTED_COLUMNS)
    if expected := [str(name) for name, role in column_roles.items() if role == "mass"]:
        return (
            f"{path}: has no column {' or '.join(expected)}, which column_roles names as the mass. "
            f"Its columns are {listed}. Correct the name."
        )
    example = next((name for name in names if ANY_MASS_NAME.fullmatch(name)), "M")
    return (
        f"{path}: has neither particles, nor a numeric column mjj, nor the LHCO's jet columns. Its "
        f"columns are {listed}. Name the mass, as in `column_roles: {{{example}: mass}}`, or "
        'compute it, as in `columns: {mjj: "mass(jet1, jet2)"}`; see docs/inputs.md.'
    )


def standardize_table(
    frame: pd.DataFrame, inputs: list[str], mass_column: str | None, path: PathLike
) -> pd.DataFrame:
    """Apply `convert_columns` to `inputs`, and make the mass the first column, named mjj.

    The mass is `mass_column`, in any unit, or else the validated mjj that `inputs` give.
    """
    table = convert_columns(frame[inputs], path)
    if mass_column:
        table = table.assign(mjj=to_finite_numbers(frame[[mass_column]], path)[mass_column])
    elif (mjj := table["mjj"]).max() > MAX_MASS:
        raise InputError(
            f"{path}: entry {mjj.idxmax()} (counted from 0) has mjj = {mjj.max():.3g}, above the "
            f"limit of {MAX_MASS:g} GeV. If the file is in MeV, state that, as in `column_units: "
            "{mjj: MeV}`; if that is a row of totals, remove it."
        )
    return table[["mjj", *(name for name in table if name != "mjj")]]
