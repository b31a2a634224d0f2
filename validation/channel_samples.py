"""Simulate the events of `validation.channels` with Pythia and Delphes.

Usage: python -m validation.channel_samples OUTPUT_DIRECTORY. An existing file is kept.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHARD_EVENTS, SIGNAL_EVENTS = 5000, 1500
_HARD_CUT = "PhaseSpace:pTHatMin = 300."
_HADRONIC_W = ["24:onMode = off", "24:onIfAny = 1 2 3 4"]


def _define_resonance(pdg_id: int, mass: float, decay: str) -> list[str]:
    settings = f"m0 = {mass}", f"mMin = {0.9 * mass}", f"mMax = {1.1 * mass}", "onMode = off"
    settings += f"mWidth = {mass / 200}", "doForceWidth = on", decay
    return [f"{pdg_id}:{setting}" for setting in settings]


# The number of shards and the Pythia commands. The shares are those of prescaled triggers.
BACKGROUNDS = {
    "qcd": (3, ["HardQCD:all = on", _HARD_CUT]),
    "photon_jet": (2, [f"PromptPhoton:{name} = on" for name in ("qg2qgamma", "qqbar2ggamma")]
                   + [_HARD_CUT]),
    "w_jets": (2, [
        "WeakBosonAndParton:qqbar2Wg = on", "WeakBosonAndParton:qg2Wq = on",
        "24:onMode = off", "24:onIfAny = 11 13", _HARD_CUT,
    ]),
    "z_jets": (2, [
        "WeakBosonAndParton:qqbar2gmZg = on", "WeakBosonAndParton:qg2gmZq = on",
        "23:mMin = 50.", "23:onMode = off", "23:onIfAny = 11 12 13 14 16", _HARD_CUT,
    ]),
    "top_pairs": (2, ["Top:gg2ttbar = on", "Top:qqbar2ttbar = on", "PhaseSpace:pTHatMin = 150."]),
}  # fmt: skip
SIGNALS = {
    "photon_boson": [
        "Higgs:useBSM = on", "HiggsBSM:gg2H2 = on",
        *_define_resonance(35, 1500, "onIfMatch = 22 23"),
        "23:onMode = off", "23:onIfAny = 1 2 3 4",
    ],
    "lepton_jet": [
        "ExcitedFermion:qqbar2nueStarnue = on", "ExcitedFermion:Lambda = 20000.",
        *_define_resonance(4000012, 1400, "onIfAny = 24"), *_HADRONIC_W,
    ],
    "jet_invisible": [
        "NewGaugeBoson:ffbar2Wprime = on", "Wprime:coup2WZ = 1.",
        *_define_resonance(34, 1500, "onIfMatch = 23 24"), *_HADRONIC_W,
        "23:onMode = off", "23:onIfAny = 12 14 16",
    ],
    "three_jets": [
        "ExcitedFermion:ug2uStar = on", "ExcitedFermion:Lambda = 20000.",
        *_define_resonance(4000002, 2000, "onIfAny = 24"), "24:m0 = 1100.", "24:mMin = 1000.",
        *_HADRONIC_W,
    ],
    "two_leptons": [
        "NewGaugeBoson:ffbar2gmZZprime = on", "Zprime:gmZmode = 3",
        *_define_resonance(32, 250, "onIfAny = 13"),
    ],
}  # fmt: skip


def simulate_shard(path: Path, commands: list[str], event_count: int, seed: int) -> None:
    if path.exists():
        return
    lines = [(ROOT / "config/cards/common.cmnd").read_text(), *commands]
    lines += [
        f"Main:numberOfEvents = {event_count}",
        "Random:setSeed = on",
        f"Random:seed = {seed}",
    ]
    (card := path.with_suffix(".cmnd")).write_text("\n".join(lines) + "\n")
    outputs = [path.with_suffix(suffix) for suffix in (".partial", ".statistics", ".log")]
    script, detector = ROOT / "scripts/delphes.sh", ROOT / "config/cards/objects.tcl"
    subprocess.run(["bash", script, card, detector, *outputs], check=True)
    outputs[0].rename(path)


def simulate_samples(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for shard in range(max(count for count, _ in BACKGROUNDS.values())):
        for index, (name, (shard_count, commands)) in enumerate(BACKGROUNDS.items()):
            if shard < shard_count:
                path = directory / f"background_{name}_{shard}.root"
                simulate_shard(path, commands, SHARD_EVENTS, 100 * (index + 1) + shard)
        for index, (name, commands) in enumerate(SIGNALS.items()):
            simulate_shard(directory / f"{name}.root", commands, SIGNAL_EVENTS, 1000 + index)


if __name__ == "__main__":
    simulate_samples(Path(sys.argv[1]))
