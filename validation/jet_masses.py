"""The calibration of an excess's jet masses, and a test of its description on other signals.

Usage: python -m validation.jet_masses calibrate    (needs Delphes)
       python -m validation.jet_masses test SEED QCD_FILE...
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import create_rng
from kitchensink.features.names import MASSES
from kitchensink.search import scan
from kitchensink.search.jet_mass_fit import fit_jet_peaks
from validation.search_cases import DEMO, load_features

RUN, CENTER = "jet_mass_calibration", 3500
# Pythia's decay products of a scalar. 9000003 has 70 GeV and decays to b quarks.
DECAYS = {"qq": "1 -1", "cc": "4 -4", "bb": "5 -5", "gg": "21 21", "qqq": "2 1 1", "tt": "6 -6"}
DECAYS |= {"ww": "24 -24", "zz": "23 23", "4b": "9000003 9000003"}
CALIBRATION_SIGNALS = [
    *("qq_50_gg_90", "bb_70_qq_130", "cc_80_qqq_110", "bb_125_bb_125", "qqq_150_cc_650"),
    *("qqq_175_qqq_175", "gg_200_gg_200", "ww_250_tt_450", "zz_280_bb_330", "bb_300_bb_300"),
    *("qq_350_qq_420", "4b_550_4b_550"),
]
# The particles' masses, and the S / sqrt(B) that a discovery needs.
TEST_SIGNALS = {
    "lhco_2prong": ((100, 500), 0.275),
    "lhco_3prong": ((100, 500), 0.39),
    "x_yy_4q": ((100, 500), 0.399),
    "wkk_3w": ((80.4, 500), 0.38),
    "zp_tztz": ((400, 400), 0.464),
    "gkk_4t": ((400, 400), 0.391),
}


def build_sample(name: str) -> dict[str, object]:
    lines = ["5100039:addChannel = 1 1. 101 9000001 9000002"]
    lines += [
        "23:onMode = off",
        "23:onIfAny = 1 2 3 4 5",
        "24:onMode = off",
        "24:onIfAny = 1 2 3 4",
    ]
    parts = [*name.split("_"), "bb", "70"]
    for index, (decay, mass) in enumerate(zip(parts[::2], map(int, parts[1::2]), strict=True), 1):
        lines += [
            f"900000{index}:all = Y{index} void 1 0 0 {mass}. 0.01 {mass - 1}. {mass + 1}. 0.",
            f"900000{index}:isResonance = on",
            f"900000{index}:oneChannel = 1 1. 100 {DECAYS[decay]}",
        ]
    return {"role": "signal", "simulate": {"card": "cascade.cmnd", "events": 1000, "pythia": lines}}


def calibrate_peaks() -> None:
    samples = {name: build_sample(name) for name in CALIBRATION_SIGNALS}
    (path := Path(f"results/{RUN}.json")).write_text(
        json.dumps({"name": RUN, "features": {"efp_degree": 3}, "samples": samples})
    )
    subprocess.run(["kitchensink", "features", "--configfile", path, "--cores", "1"], check=True)
    rows = []
    for name in CALIBRATION_SIGNALS:
        table = pd.read_parquet(f"results/{RUN}/cache/features/{name}", columns=["mjj", *MASSES])
        masses = table[abs(table.mjj - CENTER) < 300][list(MASSES)].to_numpy().cumsum(axis=1)
        peaks, _ = fit_jet_peaks(masses, np.ones(len(masses)), create_rng(0, name))
        rows += zip([name] * 2, map(int, name.split("_")[1::2]), peaks, strict=True)
    table = pd.DataFrame(rows, columns=["signal", "mass", "peak"])
    offset, scale = np.polynomial.polynomial.polyfit(
        table.mass**2, table.peak**2, 1, w=table.mass**-2.0
    )
    table["residual"] = np.sqrt((table.peak**2 - offset) / scale) / table.mass - 1
    print(table.round(3).to_string())
    print(f"scale {scale**0.5:.3f}, offset {offset:.0f}, error {table.residual.std(ddof=2):.3f}")


def describe_injections(seed: int, qcd_paths: list[str]) -> None:
    """Inject each signal at twice its threshold, and print the description beside the truth."""
    qcd = pd.concat([load_features(Path(path)).query("2750 < mjj < 4600") for path in qcd_paths])
    background_count = (abs(qcd.mjj - CENTER) < 200).sum()
    for name, (masses, threshold) in TEST_SIGNALS.items():
        signal = load_features(DEMO / f"{name}.root")
        count = 2 * threshold * background_count**0.5 / (abs(signal.mjj - CENTER) < 200).mean()
        signal = signal.sample(round(count), random_state=seed).query("2750 < mjj < 4600")
        table = pd.concat([qcd, signal], ignore_index=True)
        result = scan(table.mjj, table, CENTER, wide_peaks=False, random_state=seed)
        selected_count = (result.events.row >= len(qcd)).sum()
        print(f"{name}: masses {masses}, B {background_count}, S {len(signal)}")
        print(f"Signal among the listed events: {selected_count}")
        print(result, flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "calibrate":
        calibrate_peaks()
    else:
        describe_injections(int(sys.argv[2]), sys.argv[3:])
