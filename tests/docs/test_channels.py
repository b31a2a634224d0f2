"""The examples of docs/channels.md."""

import yaml

from kitchensink.features.object_settings import ObjectsSection
from kitchensink.planning.run import Run
from tests.docs.snippets import ROOT, read_snippets
from tests.helpers.objects import create_object, write_ntuple

CONFIG, TABLE_CONFIG, OBJECTS = map(
    yaml.safe_load, read_snippets(ROOT / "docs/channels.md", "yaml")
)


def test_the_configs_are_planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    objects = [[create_object(300, 0, 0, charge=1)]]
    write_ntuple(
        "events.root", Photon=objects, FatJet=objects, Muon=objects, MET_pt=[1], MET_phi=[0]
    )
    assert list(Run(CONFIG, ROOT).channels.channels) == ["photon_jet", "mono_jet", "dimuon"]
    momenta = {f"e{n}_{field}": [1.0] for n in (1, 2) for field in ("pt", "eta", "phi")}
    write_ntuple("events.root", m_jj=[600.0], **momenta)
    assert list(Run(CONFIG | TABLE_CONFIG, ROOT).channels.channels) == ["dijet", "dielectron"]
    assert ObjectsSection(**OBJECTS["objects"]).muon.collection == "TightMuons"
