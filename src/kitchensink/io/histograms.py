"""Histograms in files: ROOT's TH1, HEPData tables, and tables of edges and counts."""

import io
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.histograms import MAX_BINS, Histogram, convert_histogram
from kitchensink.io.read_errors import translate_read_errors
from kitchensink.io.readers import Reader, TableReader, open_reader

if TYPE_CHECKING:
    import pandas as pd

_EDGE_NAME = r"(.*[\W_])?(bin|edge|mass|x|m)?({})[\W_]?(edge)?([\W_].*)?"
_LOW_NAME = re.compile(_EDGE_NAME.format("low|lower|lo|left|min|start|from"), re.I)
_HIGH_NAME = re.compile(_EDGE_NAME.format("high|upper|up|hi|right|max|end|stop|to"), re.I)
_EDGES_NAME = re.compile(r"(.*[\W_])?edges?([\W_].*)?", re.I)
_COUNT_NAME = re.compile(
    r"(bin[\W_]?)?(n[\W_]?)?(counts?|events|entries|obs|observed|data|content|n)", re.I
)
_CATEGORY_NAME = re.compile(r"categor(y|ies)|cat|year|era|period|trigger|channel|class", re.I)
_HEPDATA_YAML = re.compile(rb"^(in)?dependent_variables:", re.M)
_HEPDATA_CSV = re.compile(rb"(\xef\xbb\xbf)?#: ")
_HEAD_BYTES = 4096
_MAX_LISTED_NAMES = 20


def _format_names(names: list[str]) -> str:
    return ", ".join(names[:_MAX_LISTED_NAMES]) + ", ..." * (len(names) > _MAX_LISTED_NAMES)


def _choose_counts(columns: Mapping[str, np.ndarray], key: str | None, path: PathLike) -> str:
    """Return the column that `key` names, or else the one that holds the observed counts."""
    names = list(columns)
    if key:
        matches = [name for name in names if name.lower() == key.lower()]
        matches = matches or [name for name in names if key.lower() in name.lower()]
    else:
        matches = [name for name in names if _COUNT_NAME.fullmatch(name)]
        matches = matches or [n for n in names if (columns[n] == columns[n].round()).all()] or names
    if len(matches) != 1:
        raise InputError(
            f"{path}: is a histogram, and the column of its event counts is unclear. Set `key` to "
            f"one of: {_format_names(names)}."
        )
    return matches[0]


def _find_edge_columns(frame: pd.DataFrame) -> list[str] | None:
    """Return the lower and the upper edges, or the one column of edges, if the rows are bins."""
    from kitchensink.io.numeric import to_numbers

    lows, highs, edges = (
        list(filter(pattern.fullmatch, frame)) for pattern in (_LOW_NAME, _HIGH_NAME, _EDGES_NAME)
    )
    for pair in ([low, high] for low in lows for high in highs if low != high):
        low, high = to_numbers(frame[pair]).T
        # Bins tile the axis: most upper edges are the next of the distinct lower edges.
        starts = np.append(np.unique(low), np.nan)
        is_bin = np.isclose(high, starts[starts[:-1].searchsorted(low) + 1], 1e-4)
        if (low < high).mean() > 0.5 and is_bin.mean() > 0.5:
            return pair
    has_counts = any(map(_COUNT_NAME.fullmatch, frame))
    return edges if len(edges) == 1 and has_counts else None


def _convert_table(frame: pd.DataFrame, key: str | None, path: PathLike) -> Histogram | None:
    from kitchensink.io.numeric import to_numbers

    if len(frame) < 2 or not (edge_names := _find_edge_columns(frame)):
        return None
    others = {n: to_numbers(frame[[n]])[:, 0] for n in frame if n not in edge_names}
    texts = [n for n, values in others.items() if np.isnan(values).all() and frame[n].notna().all()]
    category = next(iter([*filter(_CATEGORY_NAME.fullmatch, others), *texts]), None)
    columns = {n: values for n, values in others.items() if n not in (category, *texts)}
    counts, edges = columns[_choose_counts(columns, key, path)], to_numbers(frame[edge_names]).T
    labels = frame[category].to_numpy() if category else None
    if len(edge_names) == 2:
        return Histogram.from_bins(edges[0], edges[1], counts, labels, str(path))
    is_bin = np.append(np.diff(edges[0]) > 0, False)
    if (counts[~is_bin] > 0).any():
        raise InputError(
            f"{path}: its last bin has no upper edge. Add a row with that edge and no count."
        )
    rows = np.flatnonzero(is_bin)
    labels = None if labels is None else labels[rows]
    return Histogram.from_bins(edges[0, rows], edges[0, rows + 1], counts[rows], labels, str(path))


def _name_variable(variable: Mapping[str, Any], variables: list[Mapping[str, Any]]) -> str:
    """Name a HEPData variable by its header, and by the qualifiers that set it apart."""
    values = [
        str(qualifier["value"])
        for qualifier in variable.get("qualifiers", [])
        if any(qualifier not in other.get("qualifiers", []) for other in variables)
    ]
    return ", ".join([str(variable["header"]["name"]), *values])


def _read_hepdata_yaml(path: PathLike, key: str | None) -> Histogram:
    import pandas as pd
    import yaml

    with translate_read_errors(str(path), "HEPData", "Download the table again."):
        table = yaml.safe_load(Path(path).read_bytes())
    try:
        (bins,) = (pd.DataFrame(variable["values"]) for variable in table["independent_variables"])
        variables, low, high = table["dependent_variables"], bins["low"], bins["high"]
        columns = {
            _name_variable(variable, variables): np.asarray(
                pd.to_numeric([row["value"] for row in variable["values"]], errors="coerce"), float
            )
            for variable in variables
        }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: is a HEPData table, but not one of values against one variable with `low` "
            "and `high` edges. Choose the table of a mass spectrum."
        ) from error
    return Histogram.from_bins(
        low, high, columns[_choose_counts(columns, key, path)], source=str(path)
    )


def _read_hepdata_csv(path: PathLike, key: str | None) -> Histogram | None:
    """Each variable is a block of rows, after the comments that give its qualifiers."""
    import pandas as pd

    blocks, columns, edges = [], {}, None
    with translate_read_errors(str(path), "HEPData", "Download the table again."):
        for text in re.split(r"\n\s*\n", Path(path).read_text("utf-8-sig")):
            comments = re.findall(r"^#: .*,([^,\n]*)$", text, re.M)
            if (body := re.sub(r"^#.*", "", text, flags=re.M)).strip():
                blocks.append((comments, pd.read_csv(io.StringIO(body))))
    for comments, frame in blocks:
        if not (names := _find_edge_columns(frame)) or names[-1] == frame.columns[-1]:
            return None
        name, edges = frame.columns[frame.columns.tolist().index(names[-1]) + 1], frame[names]
        distinct = [text for text in comments if any(text not in other for other, _ in blocks)]
        columns[", ".join([name, *distinct])] = pd.to_numeric(frame[name], "coerce").to_numpy(float)
    if edges is None:
        return None
    counts = columns[_choose_counts(columns, key, path)]
    return Histogram.from_bins(edges.iloc[:, 0], edges.iloc[:, -1], counts, source=str(path))


def _read_root_histograms(path: PathLike, key: str | None) -> Histogram | None:
    """Each histogram that the pattern `key` matches is a category. None for a file of events."""
    import uproot

    with (
        translate_read_errors(str(path), "ROOT", "Copy it again."),
        uproot.open(Path(path)) as file,
    ):
        classes = file.classnames(cycle=False)
        names = [name for name, type_name in classes.items() if re.match("TH[123]", type_name)]
        has_events = any(re.search("TTree|N[tT]uple", type_name) for type_name in classes.values())
        matches = [name for name in names if not key or name == key or fnmatchcase(name, key)]
        if not names or (has_events and not (key and matches)):
            return None
        if not matches or (not key and len(matches) > 1):
            raise InputError(
                f"{path}: has the histograms {_format_names(names)}. Set `key` to one of them, or "
                "to a pattern such as `mjj_*`, whose matches are the categories."
            )
        parts = [convert_histogram(file[name], f"{path}:{name}") for name in matches]
    if len(parts) == 1:
        return parts[0]
    low, high, counts = np.hstack([(part.low, part.high, part.counts) for part in parts])
    labels = np.repeat(matches, [len(part.low) for part in parts])
    return Histogram.from_bins(low, high, counts, labels, str(path))


def open_input(path: PathLike, key: str | None = None) -> Histogram | Reader:
    """Read the histogram at `path`, or else return the reader of its events."""
    head = b""
    if Path(path).is_file():
        with translate_read_errors(str(path), "input", "Check it."), Path(path).open("rb") as file:
            head = file.read(_HEAD_BYTES)
    if _HEPDATA_YAML.search(head):
        return _read_hepdata_yaml(path, key)
    if head.startswith(b"root\0") and (histogram := _read_root_histograms(path, key)):
        return histogram
    if _HEPDATA_CSV.match(head) and (histogram := _read_hepdata_csv(path, key)):
        return histogram
    return open_reader(path, key)


def read_table_histogram(reader: TableReader, first_rows: pd.DataFrame) -> Histogram | None:
    """Read the table of `reader` as a histogram, if its `first_rows` are bins."""
    import pandas as pd

    if len(first_rows) < 2 or not _find_edge_columns(first_rows):
        return None
    frame = pd.concat(reader.iter_frames(0, MAX_BINS + 1, MAX_BINS + 1))
    return _convert_table(frame, reader.key if reader.name == "CSV" else None, reader.path)


def find_histogram(source: Histogram | Reader) -> Histogram | None:
    """Return the histogram that a result of `open_input` holds, if any."""
    if not isinstance(source, TableReader):
        return source if isinstance(source, Histogram) else None
    first_rows = next(iter(source.iter_frames(0, 100, 100)), None)
    return None if first_rows is None else read_table_histogram(source, first_rows)


def read_histogram(path: PathLike, key: str | None = None) -> Histogram:
    """Read a TH1, a HEPData table (YAML or CSV), or a table of bin edges and counts.

    Parameters
    ----------
    path : str or path
        The file.
    key : str, optional
        The histogram or the column of counts, if there are several. In a ROOT file, each match
        of a pattern such as `mjj_*` is a category.

    Returns
    -------
    Histogram
        An argument for `scan_histogram` and for the limits.
    """
    if not (histogram := find_histogram(open_input(path, key))):
        raise InputError(
            f"{path}: has no histogram. A table needs the columns `low`, `high` and `count`."
        )
    return histogram
