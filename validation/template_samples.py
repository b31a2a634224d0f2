"""The samples on which validation/templates.py compares templates, as the workflow's bin codes."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kitchensink.cache.codes import BinnedEvents, get_codes_path
from kitchensink.features.names import RATIOS, compute_ratio, list_stored_names
from kitchensink.io.stored import save_arrays
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import SampleSizes
from kitchensink.weak.binning import encode_features, find_edges
from validation.search_cases import DEMO, load_features

FEATURES = [*list_stored_names(), "tau21_j1", "tau21_j2"]


@dataclass(frozen=True)
class SampleGroup:
    name: str
    background: tuple[str, ...]  # files in the directory of inclusive QCD
    extra_background: tuple[str, ...]  # this and the following are files of the demo
    test_background: tuple[str, ...]  # if empty, the test events are drawn as in the workflow
    signals: tuple[str, ...]
    sizes: SampleSizes


# The template was chosen on DEVELOPMENT, which has no events in common with HELD_OUT.
DEVELOPMENT = SampleGroup(
    "development",
    ("qcd_1", "qcd_2", "qcd_3"),
    (),
    (),
    ("lhco_2prong", "wkk_3w"),
    SampleSizes((3300, 3700), 200, 10_000, 0, 12_000, 1000, seed=0),
)
# qcd_window has another generator cut than the other files, so no classifier trains on it.
HELD_OUT = SampleGroup(
    "held_out",
    ("qcd_4", "qcd_5", "qcd_6"),
    ("qcd_inclusive",),
    ("qcd_window",),
    ("lhco_3prong", "x_yy_4q", "zp_tztz", "gkk_4t"),
    SampleSizes((3300, 3700), 200, 10_000, 22_000, 0, 1000, seed=0),
)


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the masses and FEATURES of a file, without keeping them in memory."""
    table = load_features.__wrapped__(path)
    ratios = {
        name: compute_ratio(*table[list(RATIOS[name])].to_numpy().T) for name in FEATURES[-2:]
    }
    values = np.column_stack([table[FEATURES[:-2]], *ratios.values()])
    return table.mjj.to_numpy(), values


@functools.cache
def compute_edges(path: Path, sizes: SampleSizes) -> np.ndarray:
    mass, values = read_table(path)
    return find_edges(values, np.flatnonzero(sizes.window.contains_mass(mass)))


def draw_pools(group: SampleGroup, qcd_directory: Path, signal: str, repeat: int) -> EventPools:
    """Bin the files that are not yet stored, with edges from the first background file."""

    def store_codes(name: str, directory: Path) -> str:
        index_path = f"results/validation/templates/{group.name}/{name}.npz"
        if not Path(index_path).exists():
            edges = compute_edges(qcd_directory / f"{group.background[0]}.root", group.sizes)
            mass, values = read_table(directory / f"{name}.root")
            Path(index_path).parent.mkdir(parents=True, exist_ok=True)
            np.save(get_codes_path(index_path), encode_features(values, edges))
            save_arrays(index_path, features=FEATURES, mjj=mass, n_triggered=len(mass))
        return index_path

    main_paths = [store_codes(name, qcd_directory) for name in group.background]
    extra_paths = [store_codes(name, DEMO) for name in group.extra_background]
    test_paths = [store_codes(name, DEMO) for name in group.test_background]
    pools = EventPools.open(main_paths, extra_paths, store_codes(signal, DEMO), signal, group.sizes)
    pools, background = (
        pools.redraw_background(repeat),
        BinnedEvents([*main_paths, *extra_paths, *test_paths]),
    )
    test_rows = np.arange(len(pools.background.mjj), len(background.mjj))
    split = replace(pools.background_split, test=np.append(pools.background_split.test, test_rows))
    return replace(pools, background=background, background_split=split)
