"""Display names for figures and tables. A label is plain text, except for $math$."""

import re
from collections.abc import Callable, Mapping, Sequence

_BUILT_IN_LABELS = {
    "detector:hbos": "HBOS",
    "detector:iforest": "Isolation forest",
    "detector:autoencoder": "Auto-encoder",
    "detector:deep_svdd": "Deep SVDD",
    "detector:global": "All detectors",
    "parameter:n_bins": "Number of bins",
    "parameter:n_estimators": "Number of trees",
    "parameter:latent_dim": "Latent dimension",
    "(background)": "Background",
    "background": "Background",
    "ttbar": r"$t\bar{t}$",
    "zjets": "$Z$+jets",
    "diboson": "Dibosons",
}
# Matplotlib leaves a label that starts with an underscore out of legends, unless this precedes it.
LEGEND_GUARD = "\N{ZERO WIDTH SPACE}"
_MATH_PATTERN = re.compile(r"(\$[^$]+\$)")


def _is_valid_math(part: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(part)
    except ValueError:
        return False
    return True


def escape_dollars(text: str) -> str:
    """Escape `text` so that Matplotlib draws none of it as math."""
    return text.replace("$", r"\$")


def escape_outside_math(
    text: str, escape: Callable[[str], str], format_math: Callable[[str], str] = str
) -> str:
    """Apply `format_math` to the valid $math$ in `text`, and `escape` to the rest."""
    parts = _MATH_PATTERN.split(text)
    return "".join(
        format_math(part) if index % 2 and _is_valid_math(part) else escape(part)
        for index, part in enumerate(parts)
    )


class Labels:
    """The display names of samples, feature sets, templates, detectors and hyperparameters.

    Parameters
    ----------
    configured_labels : mapping of str to str
        A label for each sample's name, and for keys such as "set:baseline" or "detector:hbos".
    supervised_templates : sequence of str
        The templates that are drawn as a supervised reference.
    """

    def __init__(
        self, configured_labels: Mapping[str, str], supervised_templates: Sequence[str] = ()
    ) -> None:
        self._labels = _BUILT_IN_LABELS | dict(configured_labels)
        self.supervised_templates = supervised_templates

    def __repr__(self) -> str:
        configured = {k: v for k, v in self._labels.items() if v != _BUILT_IN_LABELS.get(k)}
        return f"Labels({configured})"

    def get_text(self, name: str, namespace: str = "") -> str:
        """Return the unescaped label, or `name` if there is none.

        Parameters
        ----------
        name : str
            The name in the config.
        namespace : {"", "set", "template", "detector", "parameter"}
            Empty for a sample.
        """
        return self._labels.get(f"{namespace}:{name}" if namespace else name, name)

    def __call__(self, name: object, namespace: str = "") -> str:
        """Return the label, escaped for Matplotlib."""
        text = escape_outside_math(self.get_text(str(name), namespace), escape_dollars)
        return LEGEND_GUARD + text if text.startswith("_") else text


def format_feature_label(name: str) -> str:
    r"""Return the axis label of a feature, with its unit.

    >>> print(format_feature_label("tau_2_b0.5_j1"))
    $\tau_{2,J_1}^{(0.5)}$ [GeV]
    """
    if match := re.fullmatch(r"tau_(\d)_b([\d.]+)_j([12])", name):
        return r"$\tau_{{{0},J_{2}}}^{{({1})}}$ [GeV]".format(*match.groups())
    if match := re.fullmatch(r"tau(\d\d)_j([12])", name):
        return r"$\tau_{{{},J_{}}}$".format(*match.groups())
    if match := re.fullmatch(r"efp_(\d+)_j([12])", name):
        return r"EFP$_{{{},J_{}}}$".format(*match.groups())
    if match := re.fullmatch(r"mj([12])", name):
        return f"$m_{{J_{match[1]}}}$ [GeV]"
    if match := re.fullmatch(r"score_j([12]): (.+)", name):
        return f"Tagger score of $J_{match[1]}$: {escape_dollars(match[2])}"
    return r"$\Delta m_J$ [GeV]" if name == "delta_mj" else escape_dollars(name)
