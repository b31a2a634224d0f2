"""The limits as a HEPData submission."""

import contextlib
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from hepdata_lib import Submission, Table, Uncertainty, Variable

from kitchensink._utils.atomic import PathLike, write_atomically
from kitchensink.errors import CalibrationError

_MAX_NAME_LENGTH = 64  # of a table, in HEPData's schema


def _build_variable(
    name: str, values: pd.Series, units: str = "", is_independent: bool = False
) -> Variable:
    variable = Variable(name, is_independent=is_independent, is_binned=False, units=units)
    # HEPData marks a missing value with a dash.
    variable.values = [value if np.isfinite(value) else "-" for value in values.tolist()]
    return variable


def _build_limit_variables(rows: pd.DataFrame, factor: str = "branching ratio") -> list[Variable]:
    has_luminosity = rows.luminosity_fb.notna().all()
    unit = "pb" if has_luminosity else "events"
    quantity = f"cross-section times {factor}" if has_luminosity else "signal events"
    variables = []
    for column in ("observed", "expected", "inclusive_observed", "inclusive_expected"):
        if (values := rows.get(f"{column}_{unit}")) is None or values.isna().all():
            continue
        variable = _build_variable(f"95% CL upper limit on {quantity}", values, unit)
        variable.add_qualifier("Limit", column.replace("_", " ").capitalize())
        if has_luminosity:
            variable.add_qualifier("Luminosity", float(rows.luminosity_fb.iloc[0]), "fb^-1")
        for deviations in (1, 2) if column == "expected" else ():
            band = Uncertainty(f"{deviations} s.d.", is_symmetric=False)
            edges = rows[[f"expected_{side}{deviations}_{unit}" for side in ("minus", "plus")]]
            band.values = list(map(tuple, edges.sub(values, axis=0).to_numpy().tolist()))
            variable.add_uncertainty(band)
        variables.append(variable)
    return variables


def _build_table(
    name: str, description: str, rows: pd.DataFrame, variables: list[Variable]
) -> Table:
    table, first = Table(name[:_MAX_NAME_LENGTH]), rows.iloc[0]
    table.description, table.location = description, "The tables of kitchensink"
    unit = "" if pd.isna(first.mass_unit) else first.mass_unit
    for variable in (_build_variable("Mass", rows.mass, unit, is_independent=True), *variables):
        table.add_variable(variable)
    return table


def _create_submission(model_independent: pd.DataFrame) -> Submission:
    submission, first = Submission(), model_independent.iloc[0]
    origin = "simulated" if first.is_simulation else "recorded"
    submission.comment = f"Upper limits of a weakly supervised resonance search in {origin} events."
    if first.injected_events:
        submission.comment += f" {first.injected_events} signal events were injected."
    if first.is_blind:
        submission.comment += " The analysis is blind, so all limits are expected ones."
    if pd.notna(changes := first.get("changes_after_unblinding")):
        submission.comment += f" CHANGED AFTER UNBLINDING: {changes}."
    for width, rows in model_independent.dropna(subset="expected_events").groupby(
        "width_in_resolutions"
    ):
        description = "Upper limits at 95% CL from CLs on a Gaussian peak of the given width."
        variables = _build_limit_variables(rows, "acceptance")
        unit = "" if pd.isna(first.mass_unit) else first.mass_unit
        variables.append(_build_variable("Standard deviation", rows.width, unit))
        name = f"Gaussian peaks of {width:g} resolutions"
        submission.add_table(_build_table(name, description, rows, variables))
    return submission


def _add_signal_tables(
    submission: Submission, limits: pd.DataFrame, workspaces: Mapping[str, str]
) -> None:
    first, limits = limits.iloc[0], limits[limits.test != "none"].sort_values("mass", kind="stable")
    for index, (model, rows) in enumerate(limits.groupby("model"), start=1):
        description = f"Upper limits at 95% CL from CLs for {model}, and the inclusive search's."
        table = _build_table(
            f"Limits {index} {model}", description, rows, _build_limit_variables(rows)
        )
        table.keywords["observables"] = ["SIG" if pd.notna(first.luminosity_fb) else "N"]
        for signal in rows.signal:
            table.add_additional_resource(
                f"The pyhf workspace of {signal}",
                str(Path(workspaces[signal]).resolve()),
                copy_file=True,
                file_type="HistFactory",
            )
        submission.add_table(table)
        description = (
            f"The fraction of generated {model} events that pass the selection, and the fraction "
            "of those that the selection keeps at the expected limit."
        )
        variables = [
            _build_variable(key.capitalize(), rows[key]) for key in ("acceptance", "efficiency")
        ]
        submission.add_table(
            _build_table(f"Acceptance {index} {model}", description, rows, variables)
        )


def write_submission(
    path: PathLike,
    model_independent: pd.DataFrame,
    limits: pd.DataFrame | None,
    workspaces: Mapping[str, str],
) -> None:
    """Write both tables of limits, with each signal's workspace, as a validated ZIP archive."""
    submission = _create_submission(model_independent)
    if limits is not None:
        _add_signal_tables(submission, limits, workspaces)
    if not submission.tables:
        raise CalibrationError(
            "No limit is valid, so there is nothing to submit. See the column `cause` of the "
            "limits' tables."
        )
    with tempfile.TemporaryDirectory() as directory:
        with contextlib.chdir(directory):  # hepdata-lib writes an archive to the working directory
            submission.create_files("submission")
        with write_atomically(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for file in sorted(Path(directory, "submission").iterdir()):
                # A ZipInfo has a fixed date, which makes the archive reproducible.
                archive.writestr(
                    zipfile.ZipInfo(file.name), file.read_bytes(), zipfile.ZIP_DEFLATED
                )
