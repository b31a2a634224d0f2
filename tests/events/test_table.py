"""EventTable keeps its fields aligned through selections and chunked reads."""

from dataclasses import replace

import numpy as np
import pytest

from kitchensink.errors import InputError
from kitchensink.events.table import ArrayFeatures, EventTable

ROWS = np.arange(5)
TABLE = EventTable(
    mass=3000.0 + ROWS,
    features=ArrayFeatures(["a", "b"], np.column_stack([10.0 + ROWS, 20.0 + ROWS])),
    identifiers={"file": np.array(list("xxxyy")), "entry": np.array([0, 1, 2, 0, 1])},
    weights=ROWS / 2,
    labels=ROWS % 2.0,
)


@pytest.fixture(autouse=True, params=[2, 1000], ids=["several_chunks", "one_chunk"])
def set_chunk_size(request, monkeypatch):
    monkeypatch.setattr("kitchensink.events.table._CHUNK_CELLS", request.param)


def test_nested_selections_keep_all_fields_aligned():
    subset = TABLE.take(np.array([4, 1, 3])).take(np.array([0, 1, 0]))
    assert len(subset) == 3
    assert subset.mass.tolist() == [3004, 3001, 3004]
    assert (subset.weights.tolist(), subset.labels.tolist()) == ([2, 0.5, 2], [0, 1, 0])
    assert subset.read_features(["b", "a"]).tolist() == [[24, 14], [21, 11], [24, 14]]
    assert subset.format_event(0) == "entry 1 of y"


def test_empty_selections_keep_their_shape():
    assert TABLE.take(ROWS[:0]).read_features(["a"]).shape == (0, 1)
    assert TABLE.read_features([]).shape == (5, 0)


@pytest.mark.parametrize("name", ["mass", "entry", "weights", "labels"])
def test_other_fields_cannot_be_read_as_features(name):
    with pytest.raises(KeyError, match=name):
        TABLE.read_features([name])


def test_iter_features_requires_source_order():
    chunks = TABLE.take(np.array([0, 2, 3])).iter_features(["a", "b"])
    assert np.concatenate(list(chunks)).tolist() == [[10, 20], [12, 22], [13, 23]]
    with pytest.raises(ValueError, match="source order"):
        TABLE.take(np.array([2, 0])).iter_features(["a"])


def test_an_event_without_a_file_is_described_by_its_source_row():
    assert replace(TABLE, identifiers={}).take(np.array([3])).format_event(0) == "row 3 of X"


def test_duplicate_error_names_both_events():
    rows = np.array([0, 1, 2, 3, 1])
    features = ArrayFeatures(["a", "b"], TABLE.features.values[rows])
    TABLE.check_no_duplicates(["a", "b"])
    with pytest.raises(InputError, match="entry 1 of x equals entry 1 of y"):
        replace(TABLE, mass=TABLE.mass[rows], features=features).check_no_duplicates(["a", "b"])
