"""The layout of the summary: one self-contained HTML document, without scripts."""

from collections.abc import Mapping

import pandas as pd

from kitchensink.plots.summary import review, search, sensitivity
from kitchensink.plots.summary.inputs import Section, SummaryInputs
from kitchensink.plots.summary.markup import Html, encode_png, join_html, render_html
from kitchensink.search.reporting import format_check_name

# The report holds the page in a data URI, which Chromium limits to 2 MB. A larger figure has too
# many panels to be legible on this page anyway.
_MAX_FIGURE_BYTES = 300_000
_SECTION_BUILDERS = (
    search.build_data_section,
    search.build_checks_section,
    search.build_result_section,
    review.build_review_section,
    sensitivity.build_limits_section,
    sensitivity.build_reach_section,
    sensitivity.build_dijet_section,
    sensitivity.build_dilepton_section,
)
_STYLE = Html("""
@page { size: A4; margin: 10mm }
body { font: 13px/1.35 system-ui, sans-serif; color: #1c1f23; background: white;
  max-width: 76em; margin: 0 auto; padding: 1em 1.5em; overflow-wrap: anywhere }
main, .illustrated { display: grid; grid-template-columns: 1fr 1fr; gap: .7em 2em }
.illustrated { grid-template-columns: 4fr 3fr }
section { border-top: 1px solid #94a4a2; padding-top: .4em; break-inside: avoid }
.illustrated, .wide { grid-column: 1 / -1 }
h1 { font-size: 1.5em; margin: 0 0 .4em }
h2 { font-size: 1.15em; margin: 0 0 .3em }
p, dl, table { margin: 0 0 .4em }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1em }
dd { margin: 0 }
dt, th, .note { color: #565b63; font-weight: normal }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th { border-bottom: 1px solid #d5d9dd; vertical-align: bottom }
th, td { padding: .1em 0 .1em .8em; text-align: right; overflow-wrap: normal }
td + td { white-space: nowrap }
:is(th, td):first-child { padding-left: 0; text-align: left; overflow-wrap: anywhere }
.figure { display: block; max-width: 100%; max-height: 19em; margin: 0 auto }
.large { display: block; max-width: 100%; zoom: 0.65 }
.math { mix-blend-mode: multiply }
.headline { font-size: 1.2em; font-weight: bold }
.status { padding: .5em .8em; margin-bottom: .8em; background: #e8f1fb;
  border-left: 4px solid #3f90da }
.warning { color: #bd1f01 }
.status.warning { background: #fdece8; border-color: #bd1f01 }
@media print { body { font-size: 8pt; padding: 0 } }
@media screen and (max-width: 700px) { main, .illustrated { grid-template-columns: 1fr } }
""")


def _render_section(section: Section, inputs: SummaryInputs) -> Html:
    text = render_html(t"<div><h2>{section.title}</h2>{join_html(section.content)}</div>")
    content = inputs.figures.get(section.figure, b"")
    if not 0 < len(content) <= _MAX_FIGURE_BYTES:
        return render_html(t'<section class="{"wide" if section.figure else ""}">{text}</section>')
    image = render_html(
        t'<img class="figure" alt="Figure {section.figure}" src="{encode_png(content)}">'
    )
    return render_html(t'<section class="illustrated">{text}{image}</section>')


def render_summary(inputs: SummaryInputs) -> str:
    """Render the sections for which `inputs` has tables."""
    sections = filter(None, (build_section(inputs) for build_section in _SECTION_BUILDERS))
    content = join_html((_render_section(section, inputs) for section in sections), "\n")
    return _render_page(f"Summary of {inputs.name}", search.render_status(inputs), content)


def render_review(name: str, table: pd.DataFrame, figures: Mapping[str, bytes]) -> str:
    """Render each check of the table `review`, with its figure unless it was skipped."""
    sections = []
    for _, row in table.iterrows():
        title, text = format_check_name(row.check), review.render_check(row)
        source = encode_png(figures[row.figure])
        image = render_html(t'<img class="large" alt="Figure {row.figure}" src="{source}">')
        image = Html() if row.status == "skipped" else image
        sections.append(
            render_html(t'<section class="wide"><h2>{title}</h2><p>{text}</p>{image}</section>')
        )
    return _render_page(
        f"Review of {name}", review.render_review_status(table), join_html(sections)
    )


def _render_page(title: str, status: Html, content: Html) -> str:
    return render_html(t"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{title}</h1>
{status}
<main>
{content}
</main>
</body>
</html>
""")
