"""The decorator that makes a drawing function public."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable

from matplotlib.figure import Figure

from kitchensink.plots.labels import Labels
from kitchensink.plots.style import use_style

DEFAULT_LABELS = Labels({})
_OPTION_DESCRIPTIONS = {
    "labels": "Labels, optional\n    The display names of samples, feature sets and detectors.",
    "template": "str\n    The template to show.",
    "feature_sets": "sequence of str\n    The feature sets to show.",
    "signals": "sequence of str\n    The signals to show.",
    "min_background_count": "int\n    The study's `min_background_events`.",
    "iad_template_ratio": "float, optional\n    The size of the IAD's template over the data's.",
    "curve": '{"roc", "sic"}\n    The quantity to show.',
    "detector": "str\n    The detector to show.",
    "separate_signals": "sequence of str, optional\n    The signals that are not from the "
    "background's simulation, which the header names.",
    "strength": "float\n    The S/sqrt(B) to show.",
    "luminosity_fb": "float or None\n    The luminosity for the header, in 1/fb.",
}


def define_figure[**P](*tables: str) -> Callable[[Callable[P, Figure]], Callable[P, Figure]]:
    """Apply the style, and document the parameters. The first ones are the workflow's `tables`."""

    def decorate(draw: Callable[P, Figure]) -> Callable[P, Figure]:
        @functools.wraps(draw)
        def draw_with_style(*arguments: P.args, **options: P.kwargs) -> Figure:
            with use_style():
                return draw(*arguments, **options)

        names = list(inspect.signature(draw, annotation_format=Format.STRING).parameters)
        descriptions = [f"DataFrame\n    The workflow's `{table}.csv`." for table in tables]
        descriptions += [_OPTION_DESCRIPTIONS[name] for name in names[len(tables) :]]
        parameters = "\n".join(map("{} : {}".format, names, descriptions, strict=True))
        draw_with_style.__doc__ = f"{inspect.getdoc(draw)}\n\nParameters\n----------\n{parameters}"
        return draw_with_style

    return decorate
