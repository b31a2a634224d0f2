"""The cases of each study in validation/search.py, as labels and a function of a generator."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from kitchensink.features import dijet_features
from kitchensink.features.names import list_stored_names
from kitchensink.search import scan
from tests.helpers import masses, spectra
from validation import backgrounds, held_out_backgrounds

type Row = dict[str, Any]
type Cases = Iterator[tuple[Row, Callable[[np.random.Generator], Row]]]

DEMO = Path(__file__).parents[1] / "resources/demo/dijet"
SIGNALS = ["lhco_2prong", "lhco_3prong", "x_yy_4q", "wkk_3w", "zp_tztz", "gkk_4t"]
EVENT_COUNTS = (20_000, 100_000, 300_000, 2_000_000)
DEVELOPMENT_KINDS = [
    *("kinematics", "scalar_sum", "sorted_counter", "sliced_counter", "correlation_drift"),
    *("turn_on", "jet_mass_peak"),
]
FURTHER_KINDS = [
    *("turn_off", "saturation", "rounded_masses", "merged_periods", "sparse_column"),
    *("periodic_column", "broad_component"),
]


@functools.cache
def load_features(path: str | Path) -> pd.DataFrame:
    """Compute the features of a file once, and store them as float32."""
    cache = Path("results/validation/features", Path(path).stem).with_suffix(".parquet")
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        table = dijet_features(path, n_jobs=-1).drop(columns="entry")
        table.astype(dict.fromkeys(table.columns[1:], np.float32)).to_parquet(cache)
    return pd.read_parquet(cache)


@functools.cache
def load_jet_kinematics() -> pd.DataFrame:
    """Return pT, eta, phi and E of both jets of the demo's QCD."""
    from kitchensink.features.dijet_files import DijetFile

    file = DijetFile.inspect(DEMO / "qcd_inclusive.root")
    chunks = file.iter_particles(0, file.n_events)
    p4 = np.concatenate([file.select_dijets(chunk, 1.0, 1200, Counter()).p4 for chunk in chunks])
    px, py, pz, energy = p4.T
    pt = np.hypot(px, py)
    values = {"pt": pt, "eta": np.arcsinh(pz / pt), "phi": np.arctan2(py, px), "e": energy}
    return pd.DataFrame(
        {f"{name}{j + 1}": jets[j] for name, jets in values.items() for j in (0, 1)}
    )


@dataclass(frozen=True)
class Inputs:
    qcd_paths: list[str]
    dimuon_path: str | None

    @functools.cached_property
    def qcd(self) -> pd.DataFrame:
        return pd.concat(map(load_features.__wrapped__, self.qcd_paths), ignore_index=True).copy()

    @functools.cached_property
    def dimuons(self) -> pd.DataFrame:
        return pd.read_csv(str(self.dimuon_path)).rename(columns=str.strip)


def run_scan(
    rng: np.random.Generator, table: pd.DataFrame, mass: str = "mjj", **settings: Any
) -> Row:
    settings = {"centers": [3500], "random_state": int(rng.integers(2**31))} | settings
    result = scan(table[mass], table.drop(columns=mass), **settings)
    row = {"significance": result.global_significance, "pvalue": result.global_pvalue}
    accepted = result.excesses.query("status == 'accepted'")
    tests = result.table.filter(regex="^(classifier|tagger|inclusive)_significance$")
    return row | {
        "center": result.best.center,
        "excluded": list(result.excluded_features),
        "narrow_significance": max(accepted.global_significance[~accepted.is_wide], default=0),
        "untestable": ((result.table.cause != "") | (result.table.wide_cause != "")).mean(),
        "cause": "|".join(result.table.cause),
        **tests.to_dict("list"),
    }


def inject_signal(
    rng: np.random.Generator, background: pd.DataFrame, name: str, strength: float
) -> pd.DataFrame:
    """Add a demo signal at S / sqrt(B) = `strength` in 3.3-3.7 TeV."""
    signal = load_features(DEMO / f"{name}.root")
    region_count = strength * np.sqrt(background.mjj.between(3300, 3700).sum())
    signal = signal.sample(
        round(region_count / signal.mjj.between(3300, 3700).mean()), random_state=rng
    )
    signal = signal[signal.mjj.between(background.mjj.min(), background.mjj.max())]
    return pd.concat([background, signal], ignore_index=True)


def list_mismodelling_cases(inputs: Inputs) -> Cases:
    def scan_qcd(rng: np.random.Generator, has_all_columns: bool) -> Row:
        jets = load_jet_kinematics()
        if not has_all_columns:
            jets = jets[["pt1", "pt2"]].assign(deta=(jets.eta1 - jets.eta2).abs())
        features = load_features(DEMO / "qcd_inclusive.root").filter(regex="^m|delta_mj|tau_[1-4]_")
        return run_scan(rng, features.join(jets))

    def scan_dimuons(rng: np.random.Generator) -> Row:
        table = inputs.dimuons.query("Q1 == Q2").filter(regex="^(M|pt.|eta.|phi.)$")
        return run_scan(rng, table, "M", centers=[7, 9.5, 12, 15], width=2)

    def scan_toy(rng: np.random.Generator, kind: str) -> Row:
        return run_scan(rng, getattr(spectra, f"generate_{kind}")(rng))

    kinds = {
        kind: functools.partial(scan_toy, kind=kind) for kind in FURTHER_KINDS + DEVELOPMENT_KINDS
    }
    kinds["qcd_pt_deta"] = functools.partial(scan_qcd, has_all_columns=False)
    kinds["qcd_four_momenta"] = functools.partial(scan_qcd, has_all_columns=True)
    kinds["same_sign_dimuons"] = functools.partial(scan_dimuons)
    for draw, (kind, run_case) in itertools.product(range(10), kinds.items()):
        yield {"kind": kind, "draw": draw}, run_case


def list_background_cases(module: ModuleType) -> Cases:
    """List 20 draws from each `generate_*` function of `module`."""
    kinds = [
        name.removeprefix("generate_") for name in vars(module) if name.startswith("generate_")
    ]

    def run_case(rng: np.random.Generator, kind: str, count: int) -> Row:
        table = getattr(module, f"generate_{kind}")(rng, count)
        if table.shape[1] > 1:
            return run_scan(rng, table, centers=[3400, 3540], n_members=3, n_toys=500)
        return run_scan(rng, table, centers=None, mass_range=(3200, 3750))

    for draw, kind in itertools.product(range(20), kinds):
        count = EVENT_COUNTS[draw % len(EVENT_COUNTS)]
        yield {"kind": kind, "draw": draw}, functools.partial(run_case, kind=kind, count=count)


def list_edge_cases(inputs: Inputs) -> Cases:
    def run_case(rng: np.random.Generator, kind: str, count: int) -> Row:
        table = pd.DataFrame({"mjj": getattr(masses, f"generate_{kind}")(rng, count)})
        return run_scan(rng, table, centers=None, mass_range=(3200, 3750))

    kinds = ["stray_events", "turn_on", "threshold", "endpoint", "notch", "compression", "fading"]
    for (draw, count), kind in itertools.product(enumerate(2 * EVENT_COUNTS), kinds):
        yield {"kind": kind, "draw": draw}, functools.partial(run_case, kind=kind, count=count)


def list_small_null_cases(inputs: Inputs) -> Cases:
    def run_case(rng: np.random.Generator) -> Row:
        table = spectra.generate_background(rng, 4000, spectra.WIDE_RANGE)
        return run_scan(rng, table, n_members=1, n_folds=5, n_toys=200)

    return (({"kind": "toy", "draw": draw}, run_case) for draw in range(2000))


def list_large_null_cases(inputs: Inputs) -> Cases:
    def run_case(rng: np.random.Generator) -> Row:
        return run_scan(
            rng, inputs.qcd.sample(10_000, random_state=rng), centers=[3300, 3500, 3700]
        )

    yield (
        {"kind": "all_events", "draw": 0},
        lambda rng: run_scan(rng, inputs.qcd, centers=None, mass_range=(3000, 4500)),
    )
    yield from (({"kind": "subsample", "draw": draw}, run_case) for draw in range(100))


def list_other_shower_cases(inputs: Inputs) -> Cases:
    """Needs `snakemake features --configfile config/search_signals.yaml`."""
    path = "results/search_signals/cache/features/qcd_other_shower"
    table = pd.read_parquet(path, columns=["mjj", *list_stored_names()])

    def run_case(rng: np.random.Generator) -> Row:
        return run_scan(rng, table, centers=None, mass_range=(3000, 4500))

    return (({"kind": "all_events", "draw": draw}, run_case) for draw in range(3))


def list_signal_cases(
    inputs: Inputs,
    strengths: list[float],
    draw_count: int,
    select_background: Callable[
        [pd.DataFrame, np.random.Generator], pd.DataFrame
    ] = lambda qcd, _: qcd,
    **settings: Any,
) -> Cases:
    def run_case(rng: np.random.Generator, name: str, strength: float) -> Row:
        table = inject_signal(rng, select_background(inputs.qcd, rng), name, strength)
        return run_scan(rng, table, taggers=False, **settings)

    for draw, name, strength in itertools.product(range(draw_count), SIGNALS, strengths):
        labels = {"signal": name, "strength": strength, "draw": draw}
        yield labels, functools.partial(run_case, name=name, strength=strength)


def list_dimuon_cases(inputs: Inputs) -> Cases:
    def run_case(rng: np.random.Generator, selection: str, mass_range: tuple[float, float]) -> Row:
        table = inputs.dimuons.query(selection)
        return run_scan(rng, table, "M", centers=None, mass_range=mass_range, resolution=0.02)

    for kind, selection, mass_range in (
        ("opposite_sign", "Q1 != Q2", (2.5, 20)),
        ("same_sign", "Q1 == Q2", (5, 20)),
    ):
        yield (
            {"kind": kind, "draw": 0},
            functools.partial(run_case, selection=selection, mass_range=mass_range),
        )


STUDIES: dict[str, Callable[[Inputs], Cases]] = {
    "mismodelling": list_mismodelling_cases,
    "edges": list_edge_cases,
    "untidy": lambda inputs: list_background_cases(backgrounds),
    "held_out": lambda inputs: list_background_cases(held_out_backgrounds),
    "small_nulls": list_small_null_cases,
    "large_nulls": list_large_null_cases,
    "other_shower": list_other_shower_cases,
    "dimuons": list_dimuon_cases,
    "sensitivity": lambda inputs: list_signal_cases(inputs, [0.5, 0.8], 3),
    "narrow": lambda inputs: list_signal_cases(
        inputs, [1.3], 3, lambda qcd, _: qcd[qcd.mjj.between(3100, 3900)]
    ),
    "sparse": lambda inputs: list_signal_cases(
        inputs, [26], 1, lambda qcd, rng: qcd.sample(5100, random_state=rng)
    ),
    "between": lambda inputs: list_signal_cases(inputs, [0.8], 1, centers=[3430, 3570]),
}
