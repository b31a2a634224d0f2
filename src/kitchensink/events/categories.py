"""The labels of categories, such as years or triggers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kitchensink.errors import InputError

CATEGORY = "category"  # the key of each event's label in `EventTable.identifiers`
MAX_CATEGORIES = 100


def format_label(value: object) -> str:
    """Format a label, so that a number has one spelling in every file.

    >>> [format_label(value) for value in (2017, 2017.0, "2017.0", " 2017B ", True, "TRUE")]
    ['2017', '2017', '2017', '2017B', '1', '1']
    """
    text = (value.decode() if isinstance(value, bytes) else str(value)).strip()
    try:
        return f"{float({'true': '1', 'false': '0'}.get(text.lower(), text)):.15g}"
    except ValueError:
        return text


def encode_categories(
    values: ArrayLike, count: int, source: str
) -> tuple[NDArray[np.intp], list[str]]:
    """Return each of `count` values' index in the sorted labels, and those labels."""
    import pandas as pd

    if (array := np.asarray(values)).shape != (count,):
        raise InputError(f"{source}: categories has shape {array.shape}. Give {count} labels.")
    codes, distinct = pd.factorize(array)
    if len(distinct) > MAX_CATEGORIES:
        raise InputError(
            f"{source}: has {len(distinct)} categories, and the limit is {MAX_CATEGORIES}. Group "
            "the values."
        )
    labels = [format_label(value) for value in distinct]
    if (codes < 0).any() or "" in labels:
        raise InputError(f"{source}: an event has no category. Label it, or remove it.")
    names, indices = np.unique(np.array(labels, dtype=str), return_inverse=True)
    return indices[codes], names.tolist()


def format_labels(values: ArrayLike, source: str, count: int | None = None) -> NDArray[np.object_]:
    """Validate `values`, and return the label of each."""
    codes, labels = encode_categories(values, np.size(values) if count is None else count, source)
    return np.array(labels, dtype=object)[codes]
