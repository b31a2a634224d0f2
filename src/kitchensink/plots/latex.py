"""The dijet paper's Tables 1 and 3, as tabular environments that need the booktabs package."""

import re
from collections.abc import Sequence

import pandas as pd

from kitchensink.plots.labels import Labels, escape_outside_math

_TEXT_COMMANDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
_BOUND_SYMBOLS = {"exact": "", "lower": ">", "upper": "<"}


def _escape_cell(value: object) -> str:
    def escape_text(text: str) -> str:
        return re.sub(
            r"[\\~^<>|&%$#_{}]",
            lambda match: (
                f"\\{_TEXT_COMMANDS[match[0]]}{{}}"
                if match[0] in _TEXT_COMMANDS
                else f"\\{match[0]}"
            ),
            text,
        )

    def escape_math(math: str) -> str:
        """Matplotlib accepts these bare in math, where LaTeX gives them a special meaning."""
        return re.sub(r"(\\.)|([&%#])", lambda match: match[1] or f"\\{match[2]}", math)

    return "" if pd.isna(value) else escape_outside_math(str(value), escape_text, escape_math)


def _format_row(cells: Sequence[str]) -> str:
    # Without the braces, the previous row's \\ would parse a leading [ or * as its argument.
    guard = "{}" * cells[0].startswith(("[", "*"))
    return guard + " & ".join(cells) + r" \\"


def _format_tabular(alignment: str, header: Sequence[str], lines: Sequence[str]) -> str:
    preamble = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _format_row(header)]
    return "\n".join([*preamble, *lines, r"\bottomrule", r"\end{tabular}", ""])


def format_signals(table: pd.DataFrame, labels: Labels) -> str:
    """Typeset Table 1: the signals and their signal-region efficiencies."""
    lines = [r"\midrule"]
    for row in table.itertuples():
        efficiency = rf"$({100 * row.region_share:.1f} \pm {100 * row.region_share_error:.1f})\%$"
        lines.append(
            _format_row(
                [
                    _escape_cell(labels.get_text(row.signal)),
                    _escape_cell(row.prongs),
                    _escape_cell(row.masses),
                    efficiency,
                ]
            )
        )
    return _format_tabular(
        "lclr", ["Signal", "Prongs", "Masses", r"$\bar{S}/N_\mathrm{sig}$"], lines
    )


def format_regret(table: pd.DataFrame, labels: Labels) -> str:
    """Typeset Table 3: sigma_min and regret for the highest target significance."""
    target, lines = table.target.max(), []
    columns = ["avg_sigma_min", "max_sigma_min", "avg_regret", "max_regret"]
    for template, template_rows in table[table.target == target].groupby("template", sort=False):
        template_label = _escape_cell(labels.get_text(template, "template"))
        title = rf"\multicolumn{{5}}{{c}}{{{template_label}, ${target:g}\sigma$}}"
        lines += [r"\midrule", _format_row([title]), r"\midrule"]
        for row in template_rows.to_dict("records"):
            values = [
                f"${_BOUND_SYMBOLS[row[f'{name}_bound']]}{row[name]:.2f}$" for name in columns
            ]
            lines.append(
                _format_row([_escape_cell(labels.get_text(row["feature_set"], "set")), *values])
            )
    header = [r"Avg $\sigma_\mathrm{min}$", r"Max $\sigma_\mathrm{min}$", "Avg $r_f$", "Max $r_f$"]
    return _format_tabular("lrrrr", ["Feature set", *header], lines)
