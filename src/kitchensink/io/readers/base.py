"""The interfaces of readers.

Finding a file's reader imports all reader modules, so they import their libraries in methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import InputError
from kitchensink.events.particles import ParticleEvents
from kitchensink.io.read_errors import translate_read_errors
from kitchensink.io.tables import Frames, check_distinct_columns, normalise_column_names

if TYPE_CHECKING:
    import awkward as ak

type Collections = Mapping[str, Sequence[str]]
type ObjectChunks = Iterator[tuple[NDArray[np.int64], dict[str, ak.Array]]]
_ALL_ROWS = 2**62
_COUNTING_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Reader(ABC):
    """One input file. Derive from TableReader or EventReader, and add `@READERS.register`.

    Attributes
    ----------
    name : str
        The format's name in messages.
    is_fallback : bool
        Whether to try this reader only after all others.
    path : str
        The file.
    key : str or None
        The table to read, if the file holds several.
    """

    name: ClassVar[str]
    is_fallback: ClassVar[bool] = False
    path: str
    key: str | None = None

    @classmethod
    @abstractmethod
    def matches_file(cls, path: Path, head: bytes) -> bool:
        """Test whether a file has this format.

        Parameters
        ----------
        path : Path
            The file.
        head : bytes
            Its first 4096 bytes.

        Returns
        -------
        bool
            True if this class reads the file.
        """

    def select_reader(self) -> Reader:
        """Return the reader of the file's content. Override this for a container such as ROOT.

        Returns
        -------
        Reader
            By default this reader.
        """
        return self

    def open_objects(self) -> Reader:
        """Return the reader that the semi-supervised study uses.

        Returns
        -------
        Reader
            An EventReader if the file has reconstructed objects, and by default this reader.
        """
        return self

    def open_table(self) -> TableReader:
        """Return a reader of the file's per-event scalar columns.

        Returns
        -------
        TableReader
            The reader that `read_table` uses.
        """
        if isinstance(self, TableReader):
            return self
        raise InputError(
            f"{self.path}: a {self.name} file has lists of particles, not a table. Read it with "
            "kitchensink.features.dijet_features."
        )


class TableReader(Reader):
    """A format with one row for each event. Implement `matches_file` and `read_frames`."""

    remedy: ClassVar[str] = (
        "If it opens in other programs, convert it to Parquet; otherwise copy it again."
    )

    @abstractmethod
    def read_frames(self, start: int, stop: int, size: int) -> Frames:
        """Read a range of rows in chunks. `stop` may exceed the row count.

        Parameters
        ----------
        start, stop : int
            The half-open range of entries.
        size : int
            The maximum number of entries per chunk.

        Yields
        ------
        DataFrame
            Consecutive rows, with any index.
        """

    def read_row_count(self) -> int:
        """Count the rows by reading them. Override this if the format stores the count.

        Returns
        -------
        int
            The number of rows.
        """
        return sum(len(frame) for frame in self.iter_all_frames(_COUNTING_CHUNK_ROWS))

    def list_collections(self) -> list[str]:
        """List the values of `key` that select the two leading objects of a collection.

        Returns
        -------
        list of str
            By default none.
        """
        return []

    def _translate_errors(self) -> AbstractContextManager[None]:
        return translate_read_errors(self.path, self.name, self.remedy)

    def count_rows(self) -> int:
        """Call `read_row_count`, and convert a decoding error to an InputError that names the file.

        Returns
        -------
        int
            The number of rows.
        """
        with self._translate_errors():
            return self.read_row_count()

    def iter_frames(self, start: int, stop: int, size: int) -> Frames:
        """Call `read_frames`, and convert a decoding error to an InputError that names the file.

        Parameters
        ----------
        start, stop : int
            The half-open range of entries.
        size : int
            The maximum number of entries per chunk.

        Yields
        ------
        DataFrame
            Rows indexed by entry number, with stripped, distinct column names.
        """
        with self._translate_errors():
            checked_names, checked_columns = None, None
            for frame in self.read_frames(start, stop, size):
                names = normalise_column_names(frame.columns.tolist())
                if names == checked_names:  # building an index of strings is slow
                    frame.columns = checked_columns
                else:
                    frame.columns = names
                    check_distinct_columns(frame, self.path)
                    checked_names, checked_columns = names, frame.columns.copy()
                frame.index = range(start, start + len(frame))
                start += len(frame)
                yield frame

    def iter_all_frames(self, size: int) -> Frames:
        """Call `iter_frames` on the whole file.

        Parameters
        ----------
        size : int
            The maximum number of rows per chunk.

        Yields
        ------
        DataFrame
            Rows indexed by entry number.
        """
        return self.iter_frames(0, _ALL_ROWS, size)


class EventFileInfo(NamedTuple):
    event_count: int
    skim_header: dict[str, Any]  # how a skim was selected; empty for any other file


class EventReader(Reader):
    """A format with lists of particles. Implement `matches_file` and the two particle methods.

    The two object methods are needed only for the semi-supervised study. Set `has_labels` if the
    events carry truth labels.
    """

    has_labels: ClassVar[bool] = False

    @abstractmethod
    def inspect_particles(self) -> EventFileInfo:
        """Check that the file has usable particles, and count its events.

        Returns
        -------
        EventFileInfo
            The event count and the skim header.
        """

    @abstractmethod
    def iter_particles(self, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
        """Read the particles of a range of events in chunks.

        Parameters
        ----------
        start, stop : int
            The half-open range of entries.
        size : int
            The maximum number of entries per chunk.

        Yields
        ------
        ParticleEvents
            Consecutive events.
        """

    def inspect_objects(self, collections: Collections) -> EventFileInfo:
        """Check that the file has the required reconstructed objects, and count its events.

        Parameters
        ----------
        collections : mapping of str to sequence of str
            The required fields of each collection, such as {"Jet": ["PT", "Eta"]}.

        Returns
        -------
        EventFileInfo
            The event count and the skim header.
        """
        raise InputError(
            f"{self.path}: a {self.name} file has no reconstructed objects "
            f"({', '.join(collections)}). Give a Delphes or NanoAOD file, or a table."
        )

    def iter_objects(
        self, collections: Collections, start: int, stop: int, size: int
    ) -> ObjectChunks:
        """Read the reconstructed objects of a range of events in chunks.

        Parameters
        ----------
        collections : mapping of str to sequence of str
            The required fields of each collection, such as {"Jet": ["PT", "Eta"]}.
        start, stop : int
            The half-open range of entries.
        size : int
            The maximum number of entries per chunk.

        Yields
        ------
        entry : ndarray
            The entry numbers.
        objects : dict of str to awkward.Array
            A jagged record array for each collection.
        """
        raise NotImplementedError
