"""The summary's sections on the search: its status, data, checks and result."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from kitchensink.plots.header import format_origin, get_unblinding_changes
from kitchensink.plots.summary.inputs import Section, SummaryInputs
from kitchensink.plots.summary.markup import (
    Html,
    join_html,
    render_html,
    render_paragraph,
    render_summary_table,
    render_table,
)
from kitchensink.search.channels.reporting import format_known_particle
from kitchensink.search.reporting import format_cross_section, format_excess, format_jets

_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
_CONTROL_TITLES = {"closure": "Closure test", "validation": "Validation region"}
_TEST_TITLES = {"classifier": "Classifier", "tagger": "Jet taggers", "inclusive": "Inclusive fit"}
_CONTROL_WARNING_SIGNIFICANCE = 3
_MAX_LISTED_EXCESSES = 3


def render_status(inputs: SummaryInputs) -> Html:
    """Render the blinding status, which is empty for an analysis that was never blind."""
    if inputs.is_blind:
        checks = inputs.tables.get("blind_checks", pd.DataFrame(columns=["check", "detail"]))
        earlier = " ".join(checks.detail[checks.check == "earlier_results"])
        text = render_html(
            t"<b>The analysis is blind.</b> {earlier or 'Its events have not been searched.'} To "
            t"freeze the settings and see the result, run <code>kitchensink unblind</code>."
        )
        return render_paragraph(text, "status warning" if earlier else "status")
    if "search_result" not in inputs.tables:
        return Html()
    best = inputs.tables["search_result"].iloc[0]
    if changes := get_unblinding_changes(best):
        text = render_html(t"<b>Changed after unblinding:</b> {changes}")
        return render_paragraph(text, "status warning")
    if best.get("blinding") == "unblinded":
        text = Html("<b>Unblinded</b>, with the frozen settings and input files.")
        return render_paragraph(text, "status")
    return Html()


def build_data_section(inputs: SummaryInputs) -> Section | None:
    """Count the events of each sample but the signals, and describe the search's settings."""
    if "cut_flow" not in inputs.tables:
        return None
    rows, signal_count = [], 0
    for row in inputs.tables["cut_flow"].itertuples():
        role = inputs.roles.get(row.sample, "validation region")
        if role == "signal":
            signal_count += 1
        else:
            counts = (f"{count:,.0f}" for count in (row.read, row.in_range))
            rows.append([inputs.render_name(row.sample), role, *counts])
    facts: list[tuple[str, object]] = []
    if signal_count:
        facts.append(("Signal samples", signal_count))
    if inputs.selection:
        cuts = (render_html(t"<code>{cut}</code>") for cut in inputs.selection)
        facts.append(("Selection", join_html(cuts, ", ")))
    if centers := inputs.centers:
        masses = inputs.render_mass(min(centers), max(centers))
        facts.append(("Hypotheses", render_html(t"{len(centers)}, at {masses}")))
        facts.append(("Features", inputs.feature_count or "none, so only the inclusive fit runs"))
    table = [render_table(["Sample", "Role", "Events", "Selected"], rows, "cut_flow")]
    return Section("Data", [*(table if rows else []), render_summary_table(facts)])


def _get_result_stage(inputs: SummaryInputs) -> str | None:
    """Return the stage whose result is the run's: "closure" if the config searches no sample."""
    stages = [] if inputs.is_blind else ["search", "closure"]
    return next((stage for stage in stages if f"{stage}_result" in inputs.tables), None)


def _render_significance(best: pd.Series, inputs: SummaryInputs) -> Html:
    if pd.isna(best.global_pvalue):
        return render_html(t"No p-value, since no hypothesis is testable")
    channel = ""
    if "channel" in best:
        channel = f" in {best.channel}, the best of {best.channels} channels"
        if (final_state := best.get("final_state", best.channel)) != best.channel:
            channel = f" in {final_state}, with the most significant fit in {best.channel}"
    return render_html(
        t"Global significance {best.global_significance:.1f}{_SIGMA} "
        t"(p&nbsp;=&nbsp;{best.global_pvalue:.2g}), at {inputs.render_mass(best.center)}"
        t"{channel}"
    )


def _highlight_if(is_warning: bool, content: object) -> Html:
    return render_html(t'<b class="warning">{content}</b>' if is_warning else t"{content}")


def _list_test_titles(columns: Iterable[str]) -> dict[str, str]:
    matches = (re.fullmatch("wide_(.+)_significance", column) for column in columns)
    return {match[1]: _TEST_TITLES.get(match[1], match[1]) for match in matches if match}


def _iter_excesses(inputs: SummaryInputs, stage: str, *statuses: str) -> Iterator[tuple[str, Html]]:
    """Yield the most significant excesses of each status, and the number of the others."""
    table = inputs.tables[f"{stage}_excesses"]
    for status in statuses:
        rows = table[table.status == status].to_dict("records")
        for row in rows[:_MAX_LISTED_EXCESSES]:
            text = format_excess(row, inputs.mass_unit).replace(" sigma", _SIGMA).replace("+-", "±")
            yield "Excess", _highlight_if(status == "rejected", text)
        if omitted_count := len(rows[_MAX_LISTED_EXCESSES:]):
            yield "Smaller excesses", render_html(t"{omitted_count} {status}")


def _iter_excess_properties(inputs: SummaryInputs, stage: str) -> Iterator[tuple[str, str]]:
    properties, cross_sections = (
        inputs.tables.get(f"{stage}_{name}", pd.DataFrame()).to_dict("records")
        for name in ("properties", "cross_sections")
    )
    texts = format_jets(properties)
    for row in cross_sections[:1]:
        texts[f"{_SIGMA} \N{MULTIPLICATION SIGN} acceptance"] = format_cross_section(row)
    yield from ((name, text.replace("+-", "±")) for name, text in texts.items())


def _iter_hypothesis_checks(windows: pd.DataFrame) -> Iterator[tuple[str, object]]:
    """Yield for each test how many hypotheses have its p-value, which needs all checks to pass."""
    for test, title in _list_test_titles(windows.columns).items():
        tested_count = int(windows[f"{test}_significance"].notna().sum())
        has_failed = bool(windows.cause.map(str).str.contains(f"{test}:").any())
        if tested_count or has_failed:
            text = f"passed at {tested_count} of {len(windows)} hypotheses"
            yield title, _highlight_if(has_failed, text)


def build_checks_section(inputs: SummaryInputs) -> Section | None:
    """List the blind checks or the search's own, then its closure test and validation region."""
    tables, result_stage = inputs.tables, _get_result_stage(inputs)
    facts: list[tuple[str, object]] = []
    if "blind_checks" in tables:
        for row in tables["blind_checks"].itertuples():
            status = _highlight_if(row.status != "passed", row.status)
            title = row.check.replace("_", " ").capitalize()
            facts.append((title, render_html(t"{status}. {row.detail}")))
    if result_stage:
        facts += _iter_hypothesis_checks(windows := tables[f"{result_stage}_windows"])
        lost_count, planned_count = windows.lost_tests.sum(), windows.planned_tests.sum()
        facts.append(("Lost tests", f"{lost_count} of {planned_count}, narrow and wide"))
        if len(causes := windows.cause.dropna()):
            facts.append(("Commonest failure", causes.mode()[0]))
    for stage, title in _CONTROL_TITLES.items():
        if stage != result_stage and f"{stage}_result" in tables:
            best = tables[f"{stage}_result"].iloc[0]
            is_warning = not best.global_significance < _CONTROL_WARNING_SIGNIFICANCE  # or NaN
            facts.append((title, _highlight_if(is_warning, _render_significance(best, inputs))))
            facts += _iter_excesses(inputs, stage, "rejected")
    return Section("Checks", [render_summary_table(facts)]) if facts else None


def build_result_section(inputs: SummaryInputs) -> Section | None:
    if inputs.is_blind:
        return Section("Result", [render_paragraph("Withheld until unblinding.")], "search_pvalues")
    if not (stage := _get_result_stage(inputs)):
        return None
    best = inputs.tables[f"{stage}_result"].iloc[0]
    origin = Html(format_origin(best, inputs.render_name))
    facts: list[tuple[str, object]] = [
        ("Events", render_html(t"{best.searched_events:,}. {origin}"))
    ]
    for test, title in _list_test_titles(best.index).items():
        local = {"local": best[f"{test}_significance"], "wide": best[f"wide_{test}_significance"]}
        if texts := [f"{key} {z:.1f}{_SIGMA}" for key, z in local.items() if pd.notna(z)]:
            facts.append((title, ", ".join(texts)))
    facts += _iter_excesses(inputs, stage, "accepted", "rejected")
    for row in inputs.tables.get(f"{stage}_known_particles", pd.DataFrame()).to_dict("records"):
        text = format_known_particle(row, inputs.mass_unit).replace(" sigma", _SIGMA)
        facts.append(("Known particle", text.removeprefix("Known particle ")))
    if best.selected_by == "tagger":
        facts.append(("Tagger's cut", best.tagger_selection))
    facts += _iter_excess_properties(inputs, stage)
    if pd.notna(best.expected):
        counts = f"{best.observed:.0f} observed, {best.expected:.1f} ± {best.expected_error:.1f}"
        facts.append(("After the cut", f"{counts} expected"))
    if earlier_count := best.get("earlier_results", 0):
        text = f"{earlier_count}, which the p-value does not account for"
        facts.append(("Earlier results", _highlight_if(True, text)))
    content = [
        render_paragraph(_render_significance(best, inputs), "headline"),
        render_summary_table(facts),
    ]
    title = "Result" if stage == "search" else "Result of the closure test"
    return Section(title, content, f"{stage}_{'channel_map' if 'channel' in best else 'pvalues'}")
