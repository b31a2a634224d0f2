"""The default identification of the objects that experiments store as loose candidates."""

from collections.abc import Collection, Iterable

from kitchensink.events.expressions import parse_expression

# Of each group of alternatives, the first whose fields the collection has is applied.
DEFAULT_IDENTIFICATIONS = {
    "electron": [["cutBased >= 2", "DFCommonElectronsLHLoose == 1", "passIso == 1"]],
    "muon": [
        # The first is the definition of looseId, which some NanoAOD productions do not fill.
        ["isPFcand and (isGlobal or isTracker)", "looseId == 1"],
        ["pfRelIso04_all <= 0.25", "passIso == 1"],
    ],
    "photon": [
        ["cutBased >= 1", "cutBasedBitmap >= 1", "DFCommonPhotonsIsEMTight == 1", "isTightID == 1"],
        ["electronVeto == 1", "fullID == 1"],
    ],
    "jet": [["jetId >= 1", "NNJvtPass == 1", "ID == 1"]],
}
# The cut on each b-tagger, in order of preference: approximate medium working points.
BTAG_CUTS = {
    "BTag": "bit(BTag, 0)",  # bit 0 is Delphes' default working point
    **{
        name: f"{name} > {threshold}"
        for name, threshold in {
            "btagDeepFlavB": 0.28,
            "btagDeepB": 0.45,
            "btagCSVV2": 0.85,
            "btagPNetB": 0.25,
            "btagUParTAK4B": 0.13,
            "bJetTagDeepCSVBvsAll": 0.45,
            "MV2c10": 0.64,
        }.items()
    },
}


def list_cut_fields(cuts: Iterable[str]) -> list[str]:
    return [name for cut in cuts for name in parse_expression(cut).columns.values()]


def list_default_cuts(object_type: str, fields: Collection[str]) -> list[str]:
    """List the cuts that identify `object_type` in a collection that has `fields`.

    >>> list_default_cuts("muon", ["pt", "looseId", "isGlobal"])
    ['looseId == 1']
    """
    groups = (
        [cut for cut in group if all(name in fields for name in list_cut_fields([cut]))]
        for group in DEFAULT_IDENTIFICATIONS.get(object_type, [])
    )
    return [group[0] for group in groups if group]
