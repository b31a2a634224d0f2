"""Feature sets: names and patterns from the config, matched to the features that samples have."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from kitchensink.errors import ConfigError
from kitchensink.features.names import MASSES, add_ratio_names
from kitchensink.features.networks.names import EMBEDDING_PREFIX

_DRAW_COUNT = 10


def _define_feature_set(
    label: str, columns: Sequence[str] = (), pools: Sequence[str] = ()
) -> dict[str, Any]:
    draws = [{"count": _DRAW_COUNT, "from": [pool]} for pool in pools]
    return {"label": label, "columns": [*MASSES, *columns], "draw": draws}


# The dijet paper's Table 2 and appendix, in the form that the config takes.
BUILT_IN_FEATURE_SETS = {
    "baseline": _define_feature_set("Baseline", ["tau21_j1", "tau21_j2"]),
    "subjettiness": _define_feature_set("Subjettiness", ["tau_*"]),
    "efp": _define_feature_set("EFP", ["efp_*"]),
    "combined": _define_feature_set("Combined", ["tau_*", "efp_*"]),
    "random": _define_feature_set("Random", pools=["tau_*", "efp_*"]),
    "random_efp": _define_feature_set("Random (EFP)", pools=["efp_*"]),
    "efp7": _define_feature_set("EFP$_7$", ["efp_7_j1", "efp_7_j2"]),
    "tau2": _define_feature_set(r"$\tau_2^{(\beta=1)}$", ["tau_2_b1_j1", "tau_2_b1_j2"]),
}


def match_patterns(patterns: Sequence[str], names: Iterable[str]) -> list[str]:
    """Return the `names` that equal or match any of the glob `patterns`."""
    return [
        n for n in names if any(n == pattern or fnmatchcase(n, pattern) for pattern in patterns)
    ]


def _expand_patterns(name: str, patterns: Sequence[str], available: Sequence[str]) -> list[str]:
    features: dict[str, None] = {}
    literals = set(available)
    for pattern in patterns:
        is_literal = pattern in literals
        matches = [pattern] if is_literal else [f for f in available if fnmatchcase(f, pattern)]
        if not matches:
            examples = ", ".join(available[:8]) + (", ..." if len(available) > 8 else "")
            raise ConfigError(
                f"feature_sets.{name} needs '{pattern}', which matches no feature that all samples "
                f"have ({examples or 'they share none'}). mjj and labels are never features. "
                "Correct the name, give the column the role feature in column_roles, or leave "
                "this set out."
            )
        features |= dict.fromkeys(matches)
    return list(features)


def resolve_feature_set(
    name: str, definition: Mapping[str, Any], available: Sequence[str]
) -> dict[str, Any]:
    """Return the set's `columns`, and indices into them: `always`, and (count, pool) `draws`.

    >>> definition = {"columns": ["m"], "draw": [{"count": 1, "from": ["t*"]}]}
    >>> resolve_feature_set("mine", definition, ["t1", "m", "t2", "x"])
    {'columns': ['m', 't1', 't2'], 'always': [0], 'draws': [(1, [1, 2])]}
    """
    always = _expand_patterns(name, definition["columns"], available)
    pools = [_expand_patterns(name, draw["from"], available) for draw in definition["draw"]]
    columns = list(dict.fromkeys([*always, *(feature for pool in pools for feature in pool)]))
    if not columns:
        raise ConfigError(f"feature_sets.{name} is empty. Give it `columns` or a `draw`.")
    indices = {feature: index for index, feature in enumerate(columns)}
    draws = []
    for draw, pool in zip(definition["draw"], pools, strict=True):
        if draw["count"] > len(pool):
            raise ConfigError(
                f"feature_sets.{name} draws {draw['count']} of {', '.join(draw['from'])}, but the "
                f"samples have only {len(pool)} of those. Lower the count, or leave this set out."
            )
        draws.append((draw["count"], [indices[feature] for feature in pool]))
    return {"columns": columns, "always": list(range(len(always))), "draws": draws}


def resolve_search_default(stored: Sequence[str]) -> dict[str, Any]:
    """Resolve the default feature set of a search for the `stored` features.

    It is the paper's Random set plus all other columns, with a further draw for large embeddings.
    If the features are insufficient for Random, it is all features and their ratios.
    """
    try:
        random_columns = set(
            resolve_feature_set("random", BUILT_IN_FEATURE_SETS["random"], stored)["columns"]
        )
    except ConfigError:
        columns = add_ratio_names(list(stored))
        return resolve_feature_set("default", {"columns": columns, "draw": []}, columns)
    other_columns = [name for name in stored if name not in random_columns]
    embedding = [name for name in other_columns if name.startswith(EMBEDDING_PREFIX)]
    draws = BUILT_IN_FEATURE_SETS["random"]["draw"]
    if len(embedding) > _DRAW_COUNT:
        other_columns = [name for name in other_columns if not name.startswith(EMBEDDING_PREFIX)]
        draws = [*draws, {"count": _DRAW_COUNT, "from": embedding}]
    definition = {"columns": [*MASSES, *other_columns], "draw": draws}
    return resolve_feature_set("default", definition, stored)
