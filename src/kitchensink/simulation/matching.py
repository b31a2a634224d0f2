"""Pythia's jet matching for an LHE file of several jet multiplicities."""

from collections.abc import Mapping

from kitchensink.errors import ConfigError

TRUE_VALUES = ("on", "true", "yes", "ok", "1")  # of a Pythia flag
_MLM, _FXFX = 1, 3  # MadGraph's values of ickkw
_SCALE_RATIO = 1.5  # of qCut to xqcut, as in MadGraph's own interface to Pythia


def _build_mlm_defaults(run_card: Mapping[str, float]) -> dict[str, object]:
    return {
        "JetMatching:merge": "on",
        "JetMatching:scheme": 1,
        "JetMatching:qCut": _SCALE_RATIO * run_card.get("xqcut", 0),
        "JetMatching:nQmatch": int(run_card.get("maxjetflavor", 4)),
        "JetMatching:clFact": run_card.get("alpsfact", 1.0),
        "JetMatching:nJetMax": int(run_card["max_parton_count"]),
        "JetMatching:coneRadius": 1.0,
        "JetMatching:etaJetMax": 1000.0,
    }


def build_matching_commands(
    path: str, run_card: Mapping[str, float], commands: Mapping[str, str]
) -> str:
    """Complete the user's `commands`, whose names are in lower case, for the file at `path`.

    MLM matching gets defaults. A file of any other scheme needs the user's commands.
    """
    enabled = [name for name, value in commands.items() if value.lower() in TRUE_VALUES]
    is_merged = any(name.startswith("merging:do") for name in enabled)
    scheme, defaults = run_card.get("ickkw", 0), dict[str, object]()
    has_merging_cut = max(run_card.get("ktdurham", 0), run_card.get("ptlund", 0)) > 0
    if is_merged or commands.get("jetmatching:merge", "on").lower() not in TRUE_VALUES:
        defaults["JetMatching:setMad"] = "off"
    elif scheme == _MLM and (run_card.get("xqcut") or "jetmatching:qcut" in commands):
        defaults = {"JetMatching:setMad": "off", **_build_mlm_defaults(run_card)}
    elif "jetmatching:qcut" in commands and (scheme != _FXFX or "jetmatching:dofxfx" in enabled):
        defaults = {"JetMatching:setMad": "off", "JetMatching:merge": "on"}
    elif scheme > 0 or has_merging_cut:
        name = {_MLM: "MLM", _FXFX: "FxFx"}.get(int(scheme), "CKKW-L or UNLOPS")
        raise ConfigError(
            f"{path}: its jet multiplicities need {name} merging, without which the shower counts "
            "jets twice. Shower it with MadGraph and give the HepMC file as simulate.source, or "
            "put the scheme's commands in simulate.pythia (for FxFx, JetMatching:doFxFx, qCut, "
            "qCutME, nJetMax and aMC@NLO's shower settings)."
        )
    return "".join(
        f"{name} = {value}\n" for name, value in defaults.items() if name.lower() not in commands
    )
