"""The column names that mark a feature as a tagger's score, or as a part of an embedding."""

from collections.abc import Sequence

from kitchensink.features.names import JETS

SCORE_PREFIX, EMBEDDING_PREFIX = "tagger_", "embedding_"
MAX_SCORES = 16  # the tagger test's memory and time grow with the square of the class count


def list_jet_columns(stem: str) -> list[str]:
    return [f"{stem}_j{jet}" for jet in JETS]


def group_jet_columns(names: Sequence[str]) -> dict[str, list[str]]:
    """Map each quantity to its columns: one for each jet, or one for the event.

    >>> group_jet_columns(["a_j2", "b", "a_j1", "c_j1"])
    {'a': ['a_j1', 'a_j2'], 'b': ['b'], 'c_j1': ['c_j1']}
    """
    groups, available = {}, set(names)
    for name in names:
        stem = name.rpartition("_")[0]
        columns = list_jet_columns(stem)
        if name in columns and available.issuperset(columns) and stem not in available:
            groups[stem] = columns
        else:
            groups[name] = [name]
    return groups


def list_score_columns(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.startswith(SCORE_PREFIX)]


def add_score_columns(used: Sequence[str], available: Sequence[str]) -> list[str]:
    """Append the scores among `available` that `used` lacks, which the tagger test reads."""
    return list(dict.fromkeys([*used, *list_score_columns(available)]))
