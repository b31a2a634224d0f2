"""The summary's sections on upper limits, the reach, and the two papers' studies."""

import pandas as pd

from kitchensink.plots.header import format_luminosity
from kitchensink.plots.outliers import format_test_luminosity, format_test_modes
from kitchensink.plots.summary.inputs import MISSING_VALUE, Section, SummaryInputs, format_number
from kitchensink.plots.summary.markup import (
    Html,
    render_html,
    render_label,
    render_paragraph,
    render_table,
)

_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"


def _render_quantity(luminosity_fb: float) -> Html:
    if pd.isna(luminosity_fb):
        return Html("the number of selected signal events")
    luminosity = render_label(format_luminosity(luminosity_fb))
    return render_html(t"{_SIGMA} &times; BR in pb, for {luminosity}")


def _render_causes(table: pd.DataFrame, quantity: str, source: str) -> list[Html]:
    """Count the signals of `table`, which have no value of `quantity`."""
    if table.empty:
        return []
    text = f"Signals without a {quantity}: {table.signal.nunique()}. {source}.csv has the cause."
    return [render_paragraph(text, "note")]


def build_limits_section(inputs: SummaryInputs) -> Section | None:
    if (table := inputs.tables.get("limits")) is None:
        return None
    luminosity_fb = table.luminosity_fb.iloc[0]
    unit = "events" if pd.isna(luminosity_fb) else "pb"
    observed_header, rows = [] if inputs.is_blind else ["Observed"], []
    for _, row in table[table.test != "none"].iterrows():
        expected, low, high, inclusive = (
            format_number(row[f"{name}_{unit}"])
            for name in ("expected", "expected_minus1", "expected_plus1", "inclusive_expected")
        )
        observed = [] if inputs.is_blind else [format_number(row[f"observed_{unit}"])]
        signal = [inputs.render_name(row.signal), inputs.render_mass(row.mass)]
        rows.append([*signal, *observed, f"{expected} [{low}, {high}]", inclusive])
    header = ["Signal", "Mass", *observed_header, "Expected [68%]", "Inclusive, expected"]
    content = [
        render_paragraph(render_html(t"At 95% CL, on {_render_quantity(luminosity_fb)}.")),
        render_table(header, rows, "limits"),
        *_render_causes(table[table.test == "none"], "limit", "limits"),
    ]
    title = "Expected upper limits" if inputs.is_blind else "Upper limits"
    return Section(title, content, "upper_limits")


def build_reach_section(inputs: SummaryInputs) -> Section | None:
    """Tabulate the search's reach for each target, and the inclusive fit's for the highest."""
    if (table := inputs.tables.get("reach")) is None:
        return None
    has_cross_sections = table.cross_section_pb.notna().any()
    column = "cross_section_pb" if has_cross_sections else "events"
    targets = sorted(table.target.unique())
    keys = [*(("search", target) for target in targets), ("inclusive", targets[-1])]
    has_reach, rows = table.groupby("signal")[column].transform("count") > 0, []
    for signal, signal_rows in table[has_reach].groupby("signal", sort=False):
        cells = {
            (row.method, row.target): format_number(row[column], row.events_bound)
            for _, row in signal_rows.iterrows()
        }
        mass = inputs.render_mass(signal_rows.mass.iloc[0])
        values = (cells.get(key, MISSING_VALUE) for key in keys)
        rows.append([inputs.render_name(signal), mass, *values])
    quantity = _render_quantity(table.luminosity_fb.max() if has_cross_sections else float("nan"))
    header = ["Signal", "Mass", *(f"{method.title()}, {z:g}{_SIGMA}" for method, z in keys)]
    content = [
        render_paragraph(render_html(t"For a median global significance, as {quantity}.")),
        render_table(header, rows, "reach"),
        *_render_causes(table[~has_reach], "reach", "reach"),
    ]
    return Section("Expected reach", content, "reach_curves")


def build_dijet_section(inputs: SummaryInputs) -> Section | None:
    """Tabulate each template's feature set with the lowest average sigma_min."""
    if (table := inputs.tables.get("regret")) is None:
        return None
    table = table[table.target == table.target.max()].sort_values("avg_sigma_min", kind="stable")
    rows = [
        [
            inputs.render_name(row.template, "template"),
            inputs.render_name(row.feature_set, "set"),
            format_number(row.avg_sigma_min, row.avg_sigma_min_bound),
        ]
        for row in table.drop_duplicates("template").itertuples()
    ]
    text = f"The S/√B that reaches {table.target.max():g}{_SIGMA}, averaged over the signals."
    header = ["Template", "Best feature set", Html(f"{_SIGMA}<sub>min</sub>")]
    return Section("Dijet study", [render_paragraph(text), render_table(header, rows, "regret")])


def build_dilepton_section(inputs: SummaryInputs) -> Section | None:
    """Tabulate the global p-value of each unlabelled sample, or else of each strongest signal."""
    if (table := inputs.tables.get("pvalues")) is None:
        return None
    table = table[table.detector == "global"]
    if is_recorded := (table["mode"] == "recorded").any():
        table = table[table["mode"] == "recorded"]
    else:
        table = table[table["mode"] == "weighted"]
        table = table[table.s_over_sqrt_b == table.s_over_sqrt_b.max()]
    text = f"{format_test_modes(table['mode'])}."
    if not is_recorded:
        luminosity = format_test_luminosity(inputs.dilepton_luminosity_fb)
        text += f" S/√B = {table.s_over_sqrt_b.max():g}. {luminosity}."
    elif earlier_count := table.iloc[0].get("earlier_results", 0):
        text += f" Earlier results, which the p-values do not account for: {earlier_count}."
    rows = [
        [render_label(inputs.dilepton_labels.get_text(row.sample)), format_number(row.pvalue)]
        for row in table.itertuples()
    ]
    content = [
        render_paragraph(render_label(text)),
        render_table(["Sample", "Global p-value"], rows, "pvalues"),
    ]
    return Section("Semi-supervised study", content)
