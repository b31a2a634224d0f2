"""The result of a scan."""

import io
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kitchensink._utils.parameters import check_number
from kitchensink._utils.threads import resolve_thread_count
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.io.stored import save_arrays
from kitchensink.search.archive import open_archive
from kitchensink.search.notebook import import_views
from kitchensink.search.reporting import format_result

if TYPE_CHECKING:  # the module loads numba
    from matplotlib.figure import Figure

    from kitchensink.search.model import WindowModel

_OPTIONAL_TABLES = ("excesses", "properties")  # a stored result may lack these
_TABLES = (
    *("table", "spectra", "features", "distributions", "events", "checks", "columns"),
    *_OPTIONAL_TABLES,
)
EXCESS_COLUMNS = {
    **dict.fromkeys(("mass", "mass_error", "width", "width_error"), float),
    **dict.fromkeys(("signal_count", "signal_count_error"), float),
    **dict.fromkeys(("selected_count", "selected_count_error"), float),
    **dict.fromkeys(("local_significance", "global_significance"), float),
    **{"status": str, "cause": str, "is_wide": bool, "test": str, "center": float},
}
_PROPERTY_COLUMNS = {"quantity": str, "jet": int, "jet_class": str, "value": float, "error": float}


def create_property_table(rows: Iterable[tuple] = ()) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_PROPERTY_COLUMNS)).astype(_PROPERTY_COLUMNS)


@dataclass(frozen=True, repr=False)
class ScanResult:
    """The global p-value of a scan, and its tables.

    Parameters
    ----------
    global_pvalue : float
        The p-value of the best hypothesis among all tests. NaN if no hypothesis is testable.
    global_significance : float
        That p-value in standard deviations, and 0 if it is above 0.5.
    table : DataFrame
        One row for each center, with its `status` and its local significances.
    spectra : DataFrame
        The full spectrum, and each hypothesis's spectrum before and after its cut.
    features : DataFrame
        The mean quantile of each feature among the best hypothesis's selected events.
    distributions : DataFrame
        Histograms of the jet masses, tau21, tau32, the taggers' scores and the most shifted other
        features. `excess` has the background subtracted.
    events : DataFrame
        The best hypothesis's selected events, by increasing `efficiency`: most anomalous first.
    checks : DataFrame
        The value and the limit of every validity check.
    columns : DataFrame
        Whether each input column is a feature, and if not, why.
    classifiers : mapping of float to bytes
        The serialized classifiers of each center that has any, for `score_events`.
    excesses : DataFrame
        Each distinct excess of a local 3 sigma or more, with its fitted `mass`, `width` and
        `signal_count`, its `status` ("accepted" or "rejected") and the `cause` of a rejection.
    properties : DataFrame
        For each `jet` of the best hypothesis's excess, its fitted mass in GeV and the mean
        probability of each `jet_class`. Empty without jets, or without a selected excess.
    """

    global_pvalue: float
    global_significance: float
    table: pd.DataFrame
    spectra: pd.DataFrame
    features: pd.DataFrame
    distributions: pd.DataFrame
    events: pd.DataFrame
    checks: pd.DataFrame
    columns: pd.DataFrame
    classifiers: Mapping[float, bytes] = field(default_factory=dict, repr=False)
    excesses: pd.DataFrame = field(kw_only=True)
    properties: pd.DataFrame = field(default_factory=create_property_table, kw_only=True)

    def __repr__(self) -> str:
        headline = self.build_headline().to_dict("records")[0]
        excesses, properties = (t.to_dict("records") for t in (self.excesses, self.properties))
        return "\n".join(format_result(headline, excesses, properties=properties))

    def _repr_html_(self) -> str:
        return import_views().render_scan(self)

    def plot(self, name: str = "pvalues", mass_label: str = "Mass", mass_unit: str = "") -> Figure:
        """Draw one of the workflow's figures of this result.

        Parameters
        ----------
        name : {"pvalues", "spectra", "excess", "checks", "categories"}
            The figure, as in the workflow's `search_<name>`.
        mass_label, mass_unit : str
            The name and the unit of the resonance variable.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and `savefig` writes it.
        """
        return import_views().plot_scan(self, name, mass_label, mass_unit)

    @property
    def excluded_features(self) -> dict[str, str]:
        """The reason for each input column that some or all hypotheses do not use."""
        excluded = self.columns[self.columns.reason != ""]
        return dict(zip(excluded.column, excluded.reason, strict=True))

    @property
    def best(self) -> pd.Series:
        """The row of `table` with the largest local significance; the first if none has one."""
        return self.table.iloc[int(self.table.significance.fillna(-math.inf).argmax())]

    def build_headline(self) -> pd.DataFrame:
        """Build one row with the best hypothesis and the global p-value.

        Returns
        -------
        DataFrame
            `best`, the global p-value and significance, and the whole scan's numbers of events,
            hypotheses, tests and excesses.
        """
        return self.table.loc[[self.best.name]].assign(
            global_pvalue=self.global_pvalue,
            global_significance=self.global_significance,
            searched_events=int(self.spectra.observed[self.spectra.stage == "full"].sum()),
            hypotheses=len(self.table),
            untestable_hypotheses=int(self.table.significance.isna().sum()),
            **self.table.filter(["planned_tests", "lost_tests"]).sum(),
            **{
                f"{status}_excesses": int((self.excesses.status == status).sum())
                for status in ("accepted", "rejected")
            },
        )

    def _load_model(self, center: float | None) -> WindowModel:
        from kitchensink.search.model import WindowModel

        row = self.best
        if center is not None:
            is_match = np.isclose(
                self.table.center, check_number("center", center, 0, math.inf), 1e-7, 0
            )
            if not is_match.any():
                raise ConfigError(f"center must be one of table.center; got {center!r}.")
            row = self.table[is_match].iloc[0]
        if row.center not in self.classifiers:
            nearest = min(self.classifiers, key=lambda other: abs(other - row.center), default=None)
            remedy = "No hypothesis has one."
            if nearest is not None:
                remedy = f"Choose a hypothesis that has one, such as center={nearest:.10g}."
            raise ConfigError(
                f"The hypothesis at {row.center:g} has no classifier "
                f"({row.cause or 'there are no features'}). {remedy}"
            )
        return WindowModel.from_bytes(
            self.classifiers[row.center], f"The classifier at {row.center:g}"
        )

    def score_events(
        self,
        mass: ArrayLike,
        X: ArrayLike | pd.DataFrame,
        center: float | None = None,
        n_jobs: int | None = 1,
    ) -> NDArray[np.float64]:
        """Score events with the classifiers of the best hypothesis.

        The score is the mean over the ensembles of all tested folds. It does not depend on the
        other rows of `X`. The searched events were trained on, so their scores here are biased
        upwards in the signal region; `events` has their held-out scores.

        Parameters
        ----------
        mass : array_like
            The resonance variable, on which the features are decorrelated. A mass outside the
            hypothesis's window is treated as the window's nearest edge.
        X : DataFrame or array_like
            The features, with the column names that the search had. Other columns are ignored.
        center : float, optional
            Use this hypothesis instead of the best one.
        n_jobs : int, optional
            The number of threads; -1 uses all cores.

        Returns
        -------
        ndarray
            One score for each event. Higher is more anomalous.
        """
        from kitchensink.search.feature_input import read_trained_features, to_mass_array

        mass, thread_count = to_mass_array(mass), resolve_thread_count(n_jobs)
        model = self._load_model(center)
        values = read_trained_features(X, model.features, len(mass))
        if not isinstance(X, pd.DataFrame) and np.shape(X)[1] != len(self.columns):
            raise InputError(
                f"X has {np.shape(X)[1]} columns, and the search had {len(self.columns)}. Give "
                "the same columns in the same order."
            )
        events = EventTable(mass, ArrayFeatures(model.features, values))
        return model.score_events(events, thread_count)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tables and the classifiers to one file, which `load_result` reads.

        Parameters
        ----------
        path : str or path-like
            The file to write or replace. It is a versioned .npz archive without pickle, whatever
            its suffix.
        """
        contents = {name: getattr(self, name).to_parquet() for name in _TABLES}
        for index, content in enumerate(self.classifiers.values()):
            contents[f"classifier_{index}"] = content
        try:
            save_arrays(
                path,
                global_result=[self.global_pvalue, self.global_significance],
                classifier_centers=list(self.classifiers),
                **{name: np.frombuffer(content, np.uint8) for name, content in contents.items()},
            )
        except OSError as error:
            raise InputError(
                f"{path}: cannot be written ({error.strerror}). Give the path of a writable file."
            ) from error


def _list_unfitted_excesses(table: pd.DataFrame) -> pd.DataFrame:
    """List the local maxima of a result that was stored without `excesses`."""
    from kitchensink.search.excess_check import MIN_EXCESS_SIGNIFICANCE
    from kitchensink.search.trials import correct_for_trials

    table = table.sort_values("center")
    local = table.filter(regex="._significance$").fillna(-math.inf)
    best = local.max(axis=1)
    is_maximum = ~(best.shift(1) >= best) & ~(best.shift(-1) > best)
    rows = table.assign(
        mass=table.center,
        width=table.resolution,
        local_significance=best,
        global_significance=[correct_for_trials(z, len(table))[1] for z in table.significance],
        status="accepted",
        cause="",
        is_wide=False,
        test=local.idxmax(axis=1).str.removesuffix("_significance"),
    )[is_maximum & (best >= MIN_EXCESS_SIGNIFICANCE)]
    rows = rows.sort_values("local_significance", ascending=False, ignore_index=True)
    return rows.reindex(columns=list(EXCESS_COLUMNS)).astype(EXCESS_COLUMNS)


def load_result(path: str | os.PathLike[str]) -> ScanResult:
    """Read a stored search. No code in the file is executed.

    Parameters
    ----------
    path : str or path-like
        A file from `ScanResult.save`, or the workflow's `results/<name>/search/result.npz`.

    Returns
    -------
    ScanResult
        The global p-value, the tables and the classifiers.
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    with file, open_archive(file, str(path)) as arrays:
        pvalue, significance = arrays["global_result"].tolist()
        names = [name for name in _TABLES if name in arrays or name not in _OPTIONAL_TABLES]
        tables = {name: pd.read_parquet(io.BytesIO(arrays[name].tobytes())) for name in names}
        if "excesses" not in tables:
            tables["excesses"] = _list_unfitted_excesses(tables["table"])
        classifiers = {
            center: arrays[f"classifier_{index}"].tobytes()
            for index, center in enumerate(arrays["classifier_centers"].tolist())
        }
    return ScanResult(pvalue, significance, **tables, classifiers=classifiers)
