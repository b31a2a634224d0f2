"""The choice among alternative branches, such as b-taggers, for all files of a sample."""

from collections import Counter
from collections.abc import Mapping

from kitchensink.errors import InputError

# For each quantity, a file's alternatives in order of preference, each with its number of valid
# values. Counting can stop at CONCLUSIVE_COUNT.
type BranchCounts = Mapping[str, Mapping[str, int]]
type Branches = Mapping[str, str]  # the chosen alternative of each quantity
JETS, BTAG = "jets", "b-tag"  # quantities
CONCLUSIVE_COUNT = 30  # a branch without valid values is unfilled if an alternative has this many
# The counts of this quantity are evidence: tracks that the reconstruction flags, any other sign,
# and densities above and below the underlying event's. The choice is one of the first three values.
PILEUP = "pile-up"
FLAGGED_TRACKS, PRESENT, ABSENT = "flagged tracks", "present", "absent"
HIGH_DENSITY, LOW_DENSITY = "high density", "low density"


def _decide_pileup(files: Mapping[str, Mapping[str, int]]) -> str:
    totals = sum(map(Counter, files.values()), Counter[str]())
    if totals[FLAGGED_TRACKS]:
        return FLAGGED_TRACKS
    return PRESENT if totals[PRESENT] or totals[HIGH_DENSITY] > totals[LOW_DENSITY] else ABSENT


def _choose_branch(quantity: str, files: Mapping[str, Mapping[str, int]]) -> str:
    first, *others = files.values()
    common = [name for name in first if all(name in counts for counts in others)]
    chosen = next(
        (name for name in common if any(counts[name] for counts in files.values())),
        next(iter(common or first)),
    )
    for path, counts in files.items():
        if not counts.get(chosen) and (
            chosen not in counts or max(counts.values()) >= CONCLUSIVE_COUNT
        ):
            other_path = max(files, key=lambda other: files[other].get(chosen, -1))
            raise InputError(
                f"{other_path} takes its {quantity} from {chosen}, and {path} from "
                f"{max(counts, key=counts.__getitem__)}. Make a sample of each production."
            )
    return chosen


def choose_branches(files: Mapping[str, BranchCounts]) -> dict[str, str]:
    """Choose for each quantity the first alternative that all `files` have, and that any fills.

    >>> choose_branches({"a": {"tag": {"x": 0, "y": 2}}, "b": {"tag": {"x": 5, "y": 5}}})
    {'tag': 'x'}
    """
    by_quantity: dict[str, dict[str, Mapping[str, int]]] = {}
    for path, file in files.items():
        for quantity, counts in file.items():
            if counts:
                by_quantity.setdefault(quantity, {})[path] = counts
    return {
        quantity: _decide_pileup(counts) if quantity == PILEUP else _choose_branch(quantity, counts)
        for quantity, counts in by_quantity.items()
    }
