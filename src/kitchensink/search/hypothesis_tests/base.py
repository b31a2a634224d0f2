"""The interface of a hypothesis test."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.window import MassWindow
from kitchensink.search.checks import Check
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.model import PeakEstimate


class ScoredEvents(NamedTuple):
    """The events of the tested folds."""

    rows: NDArray[np.intp]  # in the searched table
    score: NDArray[np.float64]
    efficiency: NDArray[np.float64]  # the fraction of the event's fold that scores at least as high


@dataclass(frozen=True)
class Outcome:
    """The result of one test of one hypothesis. A test of your own needs only the first two.

    Parameters
    ----------
    significance : float
        The local significance that enters the global p-value. NaN if the test is lost.
    cause : str
        Why the test is lost.
    unchecked_significance : float
        The significance before the checks, if they lowered or removed it.
    peak : PeakEstimate, optional
        The fitted mass, width and yield of an excess.
    checks : list of Check
        The validity checks that ran.
    excluded : list of str
        The features that reveal the mass.
    window : MassWindow, optional
        The masses of `events`.
    events : ScoredEvents, optional
        The ranking, for a test that selects events.
    best_efficiency : float
        The efficiency of the cut on that ranking which describes the excess best.
    log_evalue : float
        The log of the ranking's e-value.
    selection : str
        A description of the selected events.
    model : bytes
        The serialized classifiers.
    spectrum : dict of str to list
        The bins of the inclusive fit, as columns of `ScanResult.spectra`.
    first_useful_fold : int
        The first fold whose ranking contributes to the excess.
    """

    significance: float = np.nan
    cause: str = ""
    unchecked_significance: float = np.nan
    peak: PeakEstimate | None = None
    checks: list[Check] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    window: MassWindow | None = None
    events: ScoredEvents | None = None
    best_efficiency: float = np.nan
    log_evalue: float = np.nan
    selection: str = ""
    model: bytes = b""
    spectrum: dict[str, list] = field(default_factory=dict)
    first_useful_fold: int = 0


class HypothesisTest(ABC):
    """A test for a resonance. Register a subclass with `@HYPOTHESIS_TESTS.register`.

    Attributes
    ----------
    name : str
        The prefix of its columns, and its name in `disabled_tests`.
    priority : int
        Tests are listed by increasing priority.
    fits_categories : bool
        Whether `run` handles `data.categories` itself. Otherwise it gets the categories that are
        smooth at the hypothesis, merged into one.
    """

    name: ClassVar[str]
    priority: ClassVar[int] = 100
    fits_categories: ClassVar[bool] = False

    def is_applicable(self, settings: SearchSettings) -> bool:
        """Tell whether the test is planned. That must not depend on the events.

        Parameters
        ----------
        settings : SearchSettings
            Has the names of the `features`, the `options` and the `seed`.

        Returns
        -------
        bool
            True by default.
        """
        return True

    @abstractmethod
    def run(self, data: SearchData, hypothesis: Hypothesis, settings: SearchSettings) -> Outcome:
        """Test one hypothesis.

        Parameters
        ----------
        data : SearchData
            `data.events` is the `EventTable`, and `data.usable_rows` are those not masked.
        hypothesis : Hypothesis
            Has the `center` and the `resolution` of the peak, in the unit of the mass.
        settings : SearchSettings
            As for `is_applicable`.

        Returns
        -------
        Outcome
            A significance that is at most standard normal for background.
        """
