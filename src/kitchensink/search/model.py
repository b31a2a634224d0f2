"""The trained classifiers of one window, which score events that the search has not seen."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.io.stored import FORMAT_VERSION
from kitchensink.search.archive import build_archive, open_archive
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.weak.binning import N_BINS, encode_features
from kitchensink.weak.classifier import Classifier, predict_mean_probability
from kitchensink.weak.decorrelation import Decorrelation
from kitchensink.weak.engines import Member
from kitchensink.weak.recipes import BoxRecipe, Recipe, Subspace
from kitchensink.weak.serialization import deserialize_members, serialize_members


def build_window(record: dict) -> MassWindow:
    """Invert `dataclasses.asdict` after a round trip through JSON."""
    return MassWindow(record["center"], tuple(record["signal_region"]), tuple(record["mass_range"]))


def _build_classifier(record: dict, has_trees: bool) -> Classifier:
    subspace = record["subspace"]
    draws = [(count, pool) for count, pool in subspace["draws"]]
    return Classifier(
        record["n_members"],
        (Recipe if has_trees else BoxRecipe)(**record["recipe"]),
        Subspace(subspace["always"], draws, subspace["favoured"]),
    )


@dataclass(frozen=True, eq=False)
class WindowModel:
    """One ensemble for each tested fold, and the transforms that precede them."""

    window: MassWindow
    features: Sequence[str]
    bin_edges: NDArray[np.float64]  # [feature, 256]
    decorrelation: Decorrelation
    ensembles: Sequence[Sequence[Member]]
    fold_scores: Sequence[NDArray[np.float64]]  # of the events that each ensemble tested, sorted
    # The settings with which an upper limit retrains, and the outcome on the tested events.
    hypothesis: Hypothesis
    classifier: Classifier  # its subspace lacks the features that reveal the mass
    fold_count: int
    non_closure: float
    tested_mass: NDArray[np.float64]
    tested_efficiency: NDArray[np.float64]  # the fraction of the fold that scores at least as high

    def _predict_folds(self, events: EventTable, thread_count: int) -> NDArray[np.float64]:
        """Return the scores [fold, event]. A mass outside the window counts as its nearest edge."""
        scores = np.empty((len(self.ensembles), len(events)))
        if len(events) == 0:
            return scores
        mass, start = events.mass.clip(*self.window.mass_range), 0
        for chunk in events.iter_features(self.features):
            rows = slice(start, start := start + len(chunk))
            codes = encode_features(chunk, self.bin_edges, thread_count)
            codes = self.decorrelation.apply_deterministically(codes, mass[rows])
            for fold, members in enumerate(self.ensembles):
                scores[fold, rows] = predict_mean_probability(members, codes, thread_count)
        return scores

    def score_events(self, events: EventTable, thread_count: int = 1) -> NDArray[np.float64]:
        """Return each event's mean score over the folds' ensembles. Higher is more anomalous."""
        return self._predict_folds(events, thread_count).mean(axis=0)

    def compute_pass_probabilities(
        self, events: EventTable, working_points: Sequence[float], thread_count: int = 1
    ) -> NDArray[np.float64]:
        """Return the probability [working point, event] that the search's cut selects an event.

        The cut keeps the fraction `working_point` of each fold, and breaks ties at random. The
        probability is over those ties and over the tested fold that the event would be in.
        """
        points = np.asarray(working_points, dtype=float)[:, None]
        total = np.zeros((len(points), len(events)))
        fold_predictions = self._predict_folds(events, thread_count)
        for scores, reference in zip(fold_predictions, self.fold_scores, strict=True):
            lower, upper = (np.searchsorted(reference, scores, side) for side in ("left", "right"))
            # An added event has one of upper - lower + 1 equally likely ranks.
            free_ranks = points * (len(reference) + 1) - (len(reference) - upper)
            total += (free_ranks / (upper - lower + 1)).clip(0, 1)
        return total / len(self.ensembles)

    def to_bytes(self) -> bytes:
        """Serialize as a compressed .npz archive without pickle."""
        record = {
            "window": asdict(self.window),
            "features": list(self.features),
            "hypothesis": self.hypothesis[:4],
            "classifier": asdict(self.classifier),
            "fold_count": self.fold_count,
            "non_closure": self.non_closure,
        }
        arrays = serialize_members([member for members in self.ensembles for member in members])
        for field in fields(Decorrelation):
            arrays[f"decorrelation_{field.name}"] = getattr(self.decorrelation, field.name)
        arrays |= {
            "format_version": np.array(FORMAT_VERSION),
            "record": np.array(json.dumps(record, default=lambda value: value.tolist())),
            "bin_edges": self.bin_edges,
            "tested_mass": self.tested_mass,
            "tested_efficiency": self.tested_efficiency,
            "fold_scores": np.concatenate(self.fold_scores),
            "fold_sizes": np.array([len(scores) for scores in self.fold_scores]),
        }
        return build_archive(arrays)

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> WindowModel:
        """Invert `to_bytes`. An error names `source`."""
        with open_archive(io.BytesIO(content), source) as arrays:
            record = json.loads(str(arrays["record"]))
            feature_count, fold_sizes = len(record["features"]), arrays["fold_sizes"]
            members = deserialize_members(arrays, feature_count)
            member_count = len(members) // len(fold_sizes)
            model = cls(
                build_window(record["window"]),
                record["features"],
                arrays["bin_edges"].astype(np.float64),
                Decorrelation(*(arrays[f"decorrelation_{f.name}"] for f in fields(Decorrelation))),
                [members[i : i + member_count] for i in range(0, len(members), member_count)],
                np.split(arrays["fold_scores"], fold_sizes.cumsum()[:-1]),
                Hypothesis(*record["hypothesis"]),
                _build_classifier(record["classifier"], has_trees="splits" in arrays),
                record["fold_count"],
                record["non_closure"],
                arrays["tested_mass"],
                arrays["tested_efficiency"],
            )
            model._check_transforms()
        return model

    def _check_transforms(self) -> None:
        """Raise ValueError for arrays with which a kernel would read out of bounds."""
        transform, table_shape = self.decorrelation, (len(self.features), N_BINS + 1)
        slice_shape = len(self.features), len(transform.edges) - 1, 1
        if not (
            self.bin_edges.shape == transform.z_edges.shape == table_shape
            and np.isposinf(self.bin_edges[:, N_BINS - 1 :]).all()
            and (self.bin_edges[:, 1:] >= self.bin_edges[:, :-1]).all()
            and transform.location.shape == transform.scale.shape == slice_shape
            and len(self.ensembles) == len(self.fold_scores)
        ):
            raise ValueError("the bin edges or the decorrelation do not match the features")
