"""Hyperparameters of an ensemble's members."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError
from kitchensink.features.names import MASSES

MAX_FAVOURED_COLUMNS = 8


@dataclass(frozen=True)
class Recipe:
    """Gradient boosting as in the paper: scikit-learn's defaults, 200 rounds, 50% validation."""

    max_rounds: int = 200
    max_leaves: int = 31
    learning_rate: float = 0.1
    min_leaf_rows: int = 20
    validation_fraction: float = 0.5
    n_iter_no_change: int = 10
    min_improvement: float = 1e-7
    # The drift of a row's gradient, per unit weight, above which the root histogram is updated.
    gradient_tolerance: float = 2e-4


@dataclass(frozen=True)
class BoxRecipe:
    """The box search in `boxes`. The defaults are used for all signals and sample sizes."""

    chain_count: int = 24  # per member
    cut_count: int = 8  # per box
    sweep_count: int = 4  # Gibbs sweeps over the cuts; the boxes of the last sweep are kept
    initial_inverse_temperature: float = 0.3
    # The fitted signal yield is at least min(min_significance * sqrt(data rows), min_signal_cap).
    min_significance: float = 0.3
    min_signal_cap: float = 40.0
    template_scale: float = 1.2  # only the excess over template_scale * template is evidence
    penalty_row_fraction: float = 0.02  # boxes with a larger fraction of the rows are penalised
    favoured_odds: float = 6.0  # the prior odds of a cut on a column in `Subspace.favoured`
    log_weight_range: float = 6.0  # log(weight of the best box / weight at zero evidence)
    pseudocount: float = 4.0  # added to a box's row count, to shrink the values of small boxes
    # On a growing training set, most members continue from a box of the previous fit.
    restart_fraction: float = 0.25  # of the members, which start from random boxes instead
    parent_log_odds: float = 2.0  # of the best member being a parent, over one at zero evidence

    def shorten_chains(self) -> BoxRecipe:
        """Return the recipe of a member that starts from a parent's box."""
        return replace(self, chain_count=6, sweep_count=2, initial_inverse_temperature=0.6)


RECIPES: dict[str, Recipe | BoxRecipe] = {"paper": Recipe(), "sensitive": BoxRecipe()}


def get_recipe(name: str, engine: str = "fast") -> Recipe | BoxRecipe:
    """Look up a recipe, and check that `engine` implements it."""
    if not isinstance(name, str) or name not in RECIPES:
        raise ConfigError(f"recipe must be one of {', '.join(RECIPES)}; got {name!r}.")
    if engine == "sklearn" and name != "paper":
        raise ConfigError(
            f"engine 'sklearn' implements only recipe 'paper'; got recipe {name!r}. "
            "Set engine to 'fast'."
        )
    return RECIPES[name]


@dataclass(frozen=True)
class Subspace:
    """The columns that each member of an ensemble uses (the random subspace method).

    Parameters
    ----------
    always : sequence of int
        Column indices that every member uses.
    draws : sequence of (int, sequence of int)
        Pairs (count, pool). Each member draws `count` indices from `pool` without replacement.
    favoured : sequence of int
        Up to 8 indices from `always`. The sensitive recipe gives cuts on them a higher prior.

    Examples
    --------
    >>> Subspace(always=[0], draws=[(2, [3, 4])]).draw_columns(np.random.default_rng(0)).tolist()
    [0, 3, 4]
    """

    always: Sequence[int] = ()
    draws: Sequence[tuple[int, Sequence[int]]] = ()
    favoured: Sequence[int] = ()

    @property
    def columns(self) -> NDArray[np.intp]:
        """The sorted union of `always` and all pools."""
        return np.unique([*self.always, *(column for _, pool in self.draws for column in pool)])

    def add_mass_prior(self, names: Sequence[str]) -> Subspace:
        """Favour the jet mass columns, which are informative for any decay of a resonance.

        Parameters
        ----------
        names : sequence of str
            The name of each column.

        Returns
        -------
        Subspace
            A copy that favours the mass columns in `always`, or `self` if `favoured` is set.
        """
        mass_columns = [column for column in self.always if names[column] in MASSES]
        return self if len(self.favoured) else replace(self, favoured=mass_columns)

    def check_indices(self, n_columns: int) -> None:
        """Validate the indices and the draw counts.

        Parameters
        ----------
        n_columns : int
            The column count of the feature table.

        Raises
        ------
        ConfigError
            If an index or a count is out of range.
        """
        if len(self.favoured) > MAX_FAVOURED_COLUMNS or not set(self.favoured) <= set(self.always):
            raise ConfigError(
                f"subspace.favoured must be at most {MAX_FAVOURED_COLUMNS} indices from "
                f"subspace.always; got {np.asarray(self.favoured).tolist()}."
            )
        columns = self.columns
        if len(columns) == 0 or columns[0] < 0 or columns[-1] >= n_columns:
            actual = f"{columns[0]} to {columns[-1]}" if len(columns) else "none"
            raise ConfigError(
                f"subspace must have column indices from 0 to {n_columns - 1}; got {actual}."
            )
        for count, pool in self.draws:
            if not 0 < count <= len(pool):
                raise ConfigError(
                    f"Each count in subspace.draws must be from 1 to the size of its pool "
                    f"({len(pool)}); got {count}."
                )

    def draw_columns(self, rng: np.random.Generator) -> NDArray[np.intp]:
        """Draw the columns of one member.

        Parameters
        ----------
        rng : numpy.random.Generator
            The member's random stream.

        Returns
        -------
        ndarray of int
            Sorted, distinct column indices.
        """
        drawn = [rng.choice(pool, count, replace=False) for count, pool in self.draws]
        return np.unique(np.concatenate([np.array(self.always, dtype=np.int64), *drawn]))


def check_subspace(subspace: object, column_count: int) -> Subspace:
    """Validate a `subspace` argument. None selects all columns."""
    if subspace is None:
        return Subspace(range(column_count))
    if not isinstance(subspace, Subspace):
        raise ConfigError(f"subspace must be a Subspace or None; got {subspace!r}.")
    try:
        if len(subspace.columns) and subspace.columns.dtype.kind not in "iu":
            raise TypeError("a column is not an integer")
        subspace.check_indices(column_count)
    except ConfigError:
        raise
    except (TypeError, ValueError) as error:
        raise ConfigError(
            f"subspace must contain column indices, and (count, pool) pairs as draws ({error})."
        ) from error
    return subspace
