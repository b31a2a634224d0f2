"""A table of a network's outputs, joined to the events by their file and their entry in it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.dijets import Dijets
from kitchensink.events.objects import compute_pt
from kitchensink.features.networks.names import group_jet_columns
from kitchensink.features.networks.outputs import Outputs
from kitchensink.features.networks.settings import NetworkSection
from kitchensink.features.role_names import infer_role
from kitchensink.io.readers import TableReader, open_reader

if TYPE_CHECKING:
    import pandas as pd

_CHUNK_CELLS = 4_000_000


def is_same_file(name: str, path: str) -> bool:
    """Test whether a value `name` of the column `file` is the file `path`, or the end of its path.

    >>> is_same_file("2018/a.root", "data/2018/a.root"), is_same_file("a.root", "data/aa.root")
    (True, False)
    """
    parts, file = Path(name).parts, Path(path).expanduser()
    is_suffix = file.absolute().parts[-len(parts) :] == parts
    return is_suffix or Path(name).expanduser().resolve() == file.resolve()


class ScoreTable:
    """Labels, weights, identifiers and the dijet mass among the columns are no outputs."""

    def __init__(self, settings: NetworkSection, key: str) -> None:
        self._settings, self._key, self._path = settings, key, settings.path
        reader = open_reader(Path(self._path).expanduser())
        first = next(reader.iter_frames(0, 1, 1), None) if isinstance(reader, TableReader) else None
        if first is None or "entry" not in first or not isinstance(reader, TableReader):
            raise InputError(
                f"{self._path}: {key}.table needs rows with a column `entry`, the index of each "
                "event in its input file, counted from 0. Add that column."
            )
        self._reader, self._has_files = reader, "file" in first
        self._chunk_rows = 1 + _CHUNK_CELLS // first.shape[1]
        self._columns = [n for n in first if infer_role(n) == "feature" and n.lower() != "mjj"]
        self._groups = group_jet_columns(self._columns)
        if len(self._groups) < len(self._columns) and not settings.jet_order:
            raise ConfigError(
                f"{self._path} has columns for each jet. Set {key}.jet_order to `pt` if _j1 is the "
                "leading jet, or to `mass` if it is the lighter one."
            )

    def _iter_frames(self) -> Iterator[pd.DataFrame]:
        return self._reader.iter_all_frames(self._chunk_rows)

    def check_files(self, paths: Sequence[str]) -> None:
        """Raise InputError if a row could belong to several of the input files `paths`."""
        if len(paths) > 1 and not self._has_files:
            raise InputError(
                f"{self._path}: has no column `file`, and the samples have {len(paths)} files. Add "
                "that column, with the name of each event's input file."
            )
        if len({Path(path).name for path in paths}) == len(paths):
            return
        for name in {str(name) for frame in self._iter_frames() for name in frame["file"].unique()}:
            if len(matches := [path for path in paths if is_same_file(name, path)]) > 1:
                raise InputError(
                    f"{self._path}: its file {name} can be {matches[0]} or {matches[1]}. Include "
                    "the directory in the column `file`."
                )

    def _read_rows(self, entries: np.ndarray, source: str) -> np.ndarray:
        """Return [event, column] for the increasing `entries` of the file `source`."""
        from kitchensink.io.numeric import to_finite_numbers

        values = np.full((len(entries), len(self._columns)), self._settings.default, np.float64)
        row_counts = np.zeros(len(entries), dtype=np.int64)
        for frame in self._iter_frames():
            if self._has_files:
                names = [name for name in frame["file"].unique() if is_same_file(str(name), source)]
                frame = frame[frame["file"].isin(names)]
            keys = to_finite_numbers(frame[["entry"]], self._path)["entry"].to_numpy()
            is_used = np.isin(keys, entries)
            rows = np.searchsorted(entries, keys[is_used])
            values[rows] = to_finite_numbers(frame.loc[is_used, self._columns], self._path)
            np.add.at(row_counts, rows, 1)
        if len(repeated := entries[row_counts > 1]):
            raise InputError(
                f"{self._path}: has several rows for entry {repeated[0]} of {source}. Keep one row "
                "for each event, with the jets in columns that end in _j1 and _j2."
            )
        if len(missing := entries[row_counts == 0]) and self._settings.default is None:
            raise InputError(
                f"{self._path}: has no row for {len(missing)} of {len(entries)} triggered events "
                f"of {source}, such as entry {missing[0]}. Add them, check the column `file`, or "
                f"set {self._key}.default."
            )
        return values

    def _split_outputs(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {
            name: values[:, [self._columns.index(column) for column in columns], None]
            for name, columns in self._groups.items()
        }

    def create_empty_outputs(self) -> Outputs:
        return self._split_outputs(np.empty((0, len(self._columns))))

    def compute_outputs(self, dijets: Dijets, source: str) -> Outputs:
        entries, rows = np.unique(dijets.entry, return_inverse=True)
        outputs = self._split_outputs(self._read_rows(entries, source)[rows])
        if self._settings.jet_order == "pt":
            is_swapped = np.less(*compute_pt(dijets.p4).T)[:, None, None]
            return {name: np.where(is_swapped, a[:, ::-1], a) for name, a in outputs.items()}
        return outputs
