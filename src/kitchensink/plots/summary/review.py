"""The summary's section on the review."""

import pandas as pd

from kitchensink.plots.summary.inputs import Section, SummaryInputs
from kitchensink.plots.summary.markup import (
    Html,
    render_html,
    render_paragraph,
    render_summary_table,
)
from kitchensink.search.reporting import format_check_name, format_review_headline


def render_check(row: pd.Series) -> Html:
    detail = row.detail.replace("+-", "±").replace(" sigma", "\N{GREEK SMALL LETTER SIGMA}")
    css_class = "warning" if row.status == "failed" else ""
    return render_html(t'<b class="{css_class}">{row.status.capitalize()}.</b> {detail}')


def render_review_status(table: pd.DataFrame) -> Html:
    css_class = "status warning" if (table.status == "failed").any() else "status"
    return render_paragraph(format_review_headline(table.to_dict("records")), css_class)


def build_review_section(inputs: SummaryInputs) -> Section | None:
    if (table := inputs.tables.get("review")) is None:
        return None
    facts = [(format_check_name(row.check), render_check(row)) for _, row in table.iterrows()]
    return Section("Review", [render_review_status(table), render_summary_table(facts)], "review")
