"""The interface of a background template."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kitchensink.weak.training_set import TrainingSet


@dataclass(frozen=True)
class CodedEvents:
    """Events as bin codes, from 0 to 254, and their masses. Unpacks as `codes, mass`.

    Attributes
    ----------
    codes : ndarray of shape (n_features, n_events)
        The bin codes.
    mass : ndarray of shape (n_events,)
        The resonance variable.
    weights : ndarray of shape (n_events,) or None
        Event weights, which may be negative. None stands for weights of 1.
    """

    codes: NDArray[np.uint8]
    mass: NDArray[np.float64]
    weights: NDArray[np.float64] | None = None

    def __iter__(self) -> Iterator[NDArray]:
        return iter((self.codes, self.mass))

    @classmethod
    def concatenate(cls, *parts: CodedEvents) -> CodedEvents:
        """Concatenate sets of events.

        Parameters
        ----------
        *parts : CodedEvents
            Sets with the same features.

        Returns
        -------
        CodedEvents
            The events of `parts`, in order.
        """
        codes = np.concatenate([part.codes for part in parts], axis=1)
        mass = np.concatenate([part.mass for part in parts])
        if all(part.weights is None for part in parts):
            return cls(codes, mass)
        weights = [
            np.ones(len(part.mass)) if part.weights is None else part.weights for part in parts
        ]
        return cls(codes, mass, np.concatenate(weights))


class TrialEvents(Protocol):
    """The events of one trial. Each set is read only if a template uses it.

    Only `simulation` and the labelled events can have weights, and only if the template sets
    `supports_weights`.
    """

    @property
    def data(self) -> CodedEvents:
        """The signal region: background and injected signal, without labels."""

    @property
    def sidebands(self) -> CodedEvents:
        """Both sidebands of the data, with the injected signal that falls there."""

    @property
    def spectrum(self) -> CodedEvents:
        """The data outside the signal region: `sidebands`, and the masses beyond them."""

    @property
    def simulation(self) -> CodedEvents:
        """`weak.template_events` independent background events in the signal region."""

    @property
    def test(self) -> CodedEvents:
        """The events on which the classifier is evaluated."""

    def get_labelled_events(self) -> tuple[CodedEvents, CodedEvents]:
        """Get events that are separated by their truth labels.

        Returns
        -------
        background, signal : CodedEvents
            Pure samples in the signal region, disjoint from `test`.

        Raises
        ------
        ConfigError
            Unless the template sets `is_supervised` and `uses_simulation`.
        """


class TrainingProblem(NamedTuple):
    """The input of one trial's classifier.

    Attributes
    ----------
    training_set : TrainingSet
        The codes and weights of both classes.
    test_codes : ndarray of shape (n_features, n_test_events)
        The test events, in the same encoding as `training_set`.
    """

    training_set: TrainingSet
    test_codes: NDArray[np.uint8]

    @classmethod
    def from_events(
        cls, template: CodedEvents, data: CodedEvents, test: CodedEvents
    ) -> TrainingProblem:
        """Train on `data` against `template`, with equal total weight in both.

        Parameters
        ----------
        template, data : CodedEvents
            Class 0 and class 1.
        test : CodedEvents
            The events to score.

        Returns
        -------
        TrainingProblem
            With the event weights of each class, if it has any.
        """
        events, template_count = CodedEvents.concatenate(template, data), len(template.mass)
        training = TrainingSet.from_codes(
            events.codes, template_count, event_weights=events.weights
        )
        return cls(training, test.codes)


class Template(ABC):
    """Base class of templates. Decorate a subclass with `TEMPLATES.register`.

    Attributes
    ----------
    name : str
        Its name in `weak.templates` and in the tables.
    label : str
        Its name in figures. The default is `name`.
    uses_sidebands, uses_simulation : bool
        Whether it reads `TrialEvents.sidebands` and `TrialEvents.simulation`. The workflow checks
        before any training that the samples can supply those events.
    uses_spectrum : bool
        Whether it reads `TrialEvents.spectrum`. The workflow then computes the background's
        features at all masses.
    is_supervised : bool
        Whether it trains on truth labels. It is then trained once, without an injection.
    supports_weights : bool
        Whether it applies `CodedEvents.weights`. If not, weighted samples are unweighted for it.
    """

    name: ClassVar[str]
    label: ClassVar[str] = ""
    uses_sidebands: ClassVar[bool] = False
    uses_simulation: ClassVar[bool] = False
    uses_spectrum: ClassVar[bool] = False
    is_supervised: ClassVar[bool] = False
    supports_weights: ClassVar[bool] = False

    @abstractmethod
    def build_problem(self, events: TrialEvents, rng: np.random.Generator) -> TrainingProblem:
        """Build one trial's training set.

        Parameters
        ----------
        events : TrialEvents
            The event sets of the trial.
        rng : numpy.random.Generator
            A stream that depends only on the seed, the injection and the repeat.

        Returns
        -------
        TrainingProblem
            The training set and the test codes.
        """
