"""HTML fragments in which every value is escaped, unless it is already `Html`."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from string.templatelib import Template

from matplotlib import mathtext
from matplotlib.font_manager import FontProperties
from matplotlib.image import imread

from kitchensink.plots.labels import escape_outside_math
from kitchensink.plots.style import use_style

MAX_TABLE_ROWS = 6
_MATH_POINTS, _MATH_PIXELS_PER_POINT = 10, 4


class Html(str):
    """Markup that needs no further escaping."""


def escape_value(value: object, format_spec: str = "") -> Html:
    return value if isinstance(value, Html) else Html(html.escape(format(value, format_spec)))


def render_html(template: Template) -> Html:
    """Join the literal markup of a t-string with its escaped values."""
    return Html(
        "".join(
            part if isinstance(part, str) else escape_value(part.value, part.format_spec)
            for part in template
        )
    )


def join_html(values: Iterable[object], separator: str = "") -> Html:
    return Html(html.escape(separator).join(map(escape_value, values)))


def encode_png(content: bytes) -> str:
    """Encode a PNG file's `content` as a data URI."""
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


def _render_math(math: str) -> Html:
    buffer, dpi = io.BytesIO(), 72 * _MATH_PIXELS_PER_POINT
    with use_style():
        depth = mathtext.math_to_image(math, buffer, FontProperties(size=_MATH_POINTS), dpi, "png")
    height = len(imread(io.BytesIO(buffer.getvalue()))) / _MATH_PIXELS_PER_POINT / _MATH_POINTS
    style = f"height:{height:.2f}em;vertical-align:{-depth / _MATH_POINTS:.2f}em"
    source = encode_png(buffer.getvalue())
    return render_html(t'<img class="math" alt="{math}" style="{style}" src="{source}">')


def render_label(text: str) -> Html:
    """Escape `text`, and typeset its valid $math$ as the figures do."""
    return Html(escape_outside_math(text, html.escape, _render_math))


def render_paragraph(content: object, css_class: str = "") -> Html:
    return render_html(t'<p class="{css_class}">{content}</p>')


def render_summary_table(facts: Iterable[tuple[object, object]]) -> Html:
    """Render (name, value) pairs as a description list."""
    items = join_html(render_html(t"<dt>{name}</dt><dd>{value}</dd>") for name, value in facts)
    return render_html(t"<dl>{items}</dl>")


def render_table(
    header: Sequence[object], rows: Sequence[Sequence[object]], source: str, suffix: str = ".csv"
) -> Html:
    """Render at most MAX_TABLE_ROWS of `rows`, and refer to the table `source` for the others."""

    def render_row(tag: str, cells: Sequence[object]) -> Html:
        content = join_html(render_html(t"<{tag}>{cell}</{tag}>") for cell in cells)
        return render_html(t"<tr>{content}</tr>")

    body = join_html(render_row("td", row) for row in rows[:MAX_TABLE_ROWS])
    table = render_html(t"<table>{render_row('th', header)}{body}</table>")
    if (omitted_count := len(rows) - MAX_TABLE_ROWS) > 0:
        return join_html(
            [table, render_paragraph(f"{omitted_count} more in {source}{suffix}", "note")]
        )
    return table
