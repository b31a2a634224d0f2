"""The cut flow, the spectra, the p-values and the limits as a HEPData submission."""

import contextlib
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from hepdata_lib import Submission, Table, Uncertainty, Variable
from scipy.special import ndtr

from kitchensink._utils.atomic import PathLike, write_atomically

_MAX_NAME_LENGTH = 64  # of a table, in HEPData's schema
_CUT_FLOW_NOTES = ["mjj_low", "mjj_high", "empty_files"]  # the columns that count no events
_GEV_PER_TEV = 1000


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


def _get_mass_unit(row: pd.Series) -> str:
    return "" if pd.isna(row.mass_unit) else row.mass_unit


def _create_table(name: str, description: str, variables: Sequence[Variable]) -> Table:
    table = Table(name[:_MAX_NAME_LENGTH])
    table.description, table.location = description, "The tables of kitchensink"
    for variable in variables:
        table.add_variable(variable)
    return table


def _build_table(
    name: str, description: str, rows: pd.DataFrame, variables: list[Variable]
) -> Table:
    mass = _build_variable("Mass", rows.mass, _get_mass_unit(rows.iloc[0]), is_independent=True)
    return _create_table(name, description, [mass, *variables])


def _build_cut_flow_table(cut_flow: pd.DataFrame) -> Table:
    counts = cut_flow.set_index("sample").drop(columns=_CUT_FLOW_NOTES, errors="ignore").T
    cuts = Variable("Cut", is_independent=True, is_binned=False)
    cuts.values = counts.index.tolist()
    variables = [_build_variable("Events", counts[sample]) for sample in counts]
    for variable, sample in zip(variables, counts, strict=True):
        variable.add_qualifier("Sample", sample)
    description = "The number of events after each cut, and the weight sums of weighted samples."
    return _create_table("Cut flow", description, [cuts, *variables])


def _build_scan_table(windows: pd.DataFrame, best: pd.Series) -> Table:
    windows, variables = windows.sort_values("center"), []
    for column, values in windows.filter(regex="._significance$").dropna(axis=1, how="all").items():
        for name, numbers in (("Local significance", values), ("Local p-value", ndtr(-values))):
            variables.append(_build_variable(name, numbers))
            variables[-1].add_qualifier("Test", str(column).removesuffix("_significance"))
    description = "The local significance and p-value of each test."
    if pd.notna(best.global_pvalue):
        description += f" The global p-value of the scan is {best.global_pvalue:.3g}."
    rows = windows.assign(mass=windows.center, mass_unit=best.mass_unit)
    return _build_table("P-value scan", description, rows, variables)


def _build_spectrum_table(name: str, description: str, bins: pd.DataFrame, unit: str) -> Table:
    mass = Variable("Mass", is_independent=True, is_binned=True, units=unit)
    mass.values = list(zip(bins.low, bins.high, strict=True))
    observed, error = _build_variable("Observed events", bins.observed), Uncertainty("stat", False)
    error.values = list(
        zip(bins.observed_low - bins.observed, bins.observed_high - bins.observed, strict=True)
    )
    observed.add_uncertainty(error)
    variables = [mass, observed]
    if bins.expected.notna().all():
        background, error = _build_variable("Fitted background", bins.expected), Uncertainty("fit")
        error.values = bins.expected_error.tolist()
        background.add_uncertainty(error)
        variables += [background, _build_variable("Fitted signal", bins.fitted_signal)]
    return _create_table(name, description, variables)


def _iter_spectrum_tables(spectra: pd.DataFrame, best: pd.Series) -> Iterator[Table]:
    """Yield the full spectrum, and the fits of the best hypothesis."""
    unit, full = _get_mass_unit(best), spectra[spectra.stage == "full"]
    yield _build_spectrum_table("Full spectrum", "The masses of all searched events.", full, unit)
    fits = spectra[(spectra.center == best.center) & (spectra.stage != "category")]
    for (stage, is_wide), bins in fits.groupby(["stage", "is_wide"]):
        events, shape = "all events", "wide" if is_wide else "narrow"
        if stage == "selected":
            events = f"the best {100 * best.working_point:g}% by the {best.selected_by} test"
        description = f"The fit of a {shape} peak at {best.center:g} {unit} to {events}."
        yield _build_spectrum_table(f"{stage.capitalize()} {shape} fit", description, bins, unit)


def _format_comment(row: pd.Series | None) -> str:
    """`row` is of the result or of the limits. A blind analysis without limits has neither."""
    comment = "A weakly supervised resonance search"
    if row is None:
        return f"{comment}. The analysis is blind."
    comment += f" in {'simulated' if row.is_simulation else 'recorded'} events."
    if row.injected_events:
        comment += f" {row.injected_events} signal events were injected."
    if row.get("is_blind"):
        comment += " The analysis is blind, so all limits are expected ones."
    if pd.notna(changes := row.get("changes_after_unblinding")):
        comment += f" CHANGED AFTER UNBLINDING: {changes}."
    return comment


def _add_gaussian_tables(submission: Submission, model_independent: pd.DataFrame) -> None:
    for width, rows in model_independent.dropna(subset="expected_events").groupby(
        "width_in_resolutions"
    ):
        description = "Upper limits at 95% CL from CLs on a Gaussian peak of the given width."
        variables = _build_limit_variables(rows, "acceptance")
        unit = _get_mass_unit(rows.iloc[0])
        variables.append(_build_variable("Standard deviation", rows.width, unit))
        name = f"Gaussian peaks of {width:g} resolutions"
        submission.add_table(_build_table(name, description, rows, variables))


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
    tables: Mapping[str, pd.DataFrame],
    workspaces: Mapping[str, str],
    energy_tev: float | None = None,
) -> None:
    """Write the workflow's `tables` by name, and each signal's workspace, as a validated ZIP file.

    The names of a search's tables are without the prefix `search_`.
    """
    submission, gaussian = Submission(), tables.get("model_independent_limits")
    described = tables.get("result", gaussian)
    submission.comment = _format_comment(row := None if described is None else described.iloc[0])
    submission.add_table(_build_cut_flow_table(tables["cut_flow"]))
    if "result" in tables:
        for table in _iter_spectrum_tables(tables["spectra"], row):
            submission.add_table(table)
        if tables["windows"].significance.notna().any():
            submission.add_table(_build_scan_table(tables["windows"], row))
    if gaussian is not None:
        _add_gaussian_tables(submission, gaussian)
    if "limits" in tables:
        _add_signal_tables(submission, tables["limits"], workspaces)
    for table in submission.tables if energy_tev else ():
        table.keywords["cmenergies"] = [_GEV_PER_TEV * energy_tev]  # type: ignore[operator]
    with tempfile.TemporaryDirectory() as directory:
        with contextlib.chdir(directory):  # hepdata-lib writes an archive to the working directory
            submission.create_files("submission")
        with write_atomically(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for file in sorted(Path(directory, "submission").iterdir()):
                # A ZipInfo has a fixed date, which makes the archive reproducible.
                archive.writestr(
                    zipfile.ZipInfo(file.name), file.read_bytes(), zipfile.ZIP_DEFLATED
                )
