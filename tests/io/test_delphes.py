"""Delphes files: layouts, weights and pile-up."""

from collections import Counter

import awkward as ak
import numpy as np
import pytest
import uproot

from kitchensink.errors import InputError
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.particles import ParticleEvents
from kitchensink.features.dijet_files import DijetFile
from kitchensink.features.dilepton_layout import DileptonFile
from kitchensink.features.jets import find_dijets
from kitchensink.io import delphes
from kitchensink.io.readers import open_reader
from kitchensink.simulation.skim import write_skim_file
from kitchensink.simulation.slim import write_slim_dijets
from tests.features.helpers import read_features
from tests.helpers.events import DEMO

SOURCE = DEMO / "dijet/wkk_3w.root"
SELECTION = {"channel": "dijet", "radius": 1.0, "trigger_pt": 0, "mass_range": None}


def test_root_files_without_events(tmp_path):
    with uproot.recreate(tmp_path / "failed.root") as file:
        file["note"] = "no tree"
    with pytest.raises(InputError, match="no TTree or RNTuple; it holds note"):
        read_features(tmp_path / "failed.root")
    with pytest.raises(InputError, match=r"lacks the branches Jet\.PT"):
        DileptonFile.inspect(DEMO / "dijet/wkk_3w.root")


def write_delphes_file(path, **branches):
    """Three demo events under Delphes' branch names, with further collections or leaves."""
    ((_, objects),) = delphes.iter_collections(SOURCE, delphes.PARTICLE_FLOW, 0, 3, 3)
    for name, values in branches.items():
        collection, leaf = name.split("_")
        values = ak.Array(values)
        if collection in objects:
            objects[collection] = ak.with_field(objects[collection], values, leaf)
        else:
            objects[collection] = ak.zip({leaf: values})
    delphes.write_skim(path, objects, delphes.inspect_file(SOURCE, delphes.PARTICLE_FLOW)[1])


def read_events(path):
    return next(open_reader(path).iter_particles(0, 1000, 1000))


@pytest.mark.parametrize("weights", [[9e-9, 3e-9, 7e-9], [1.0, -1.0, 1.0]])
def test_weights_are_read_and_never_dropped(tmp_path, weights):
    write_delphes_file(path := tmp_path / "events.root", Event_Weight=[[w] for w in weights])
    dijets, _ = find_dijets(read_events(path), 1.0, 1200, Counter())
    assert dijets.weights.tolist() == weights
    with pytest.raises(InputError, match="are weighted"):
        open_reader(path).inspect_objects(delphes.PARTICLE_FLOW)
    write_slim_dijets([path], tmp_path / "slim.root", SELECTION, None)
    assert read_events(tmp_path / "slim.root").weights.tolist() == weights


def test_a_slim_copy_keeps_the_acceptance_and_the_cross_section(tmp_path):
    ((_, objects),) = delphes.iter_collections(SOURCE, delphes.PARTICLE_FLOW, 0, 8, 8)
    header = SELECTION | {"cut_flow": {"generated": 80}, "cross_section_pb": 3.0}
    delphes.write_skim(tmp_path / "skim.root", objects, header)
    write_slim_dijets([tmp_path / "skim.root"], tmp_path / "slim.root", SELECTION, 2)
    record = delphes.read_generator_record(tmp_path / "slim.root")
    assert record == {"event_count": 20, "cross_section_pb": 3}


def test_a_constant_weight_and_one_vertex_change_nothing(tmp_path):
    branches = {"Event_Weight": [[0.2]] * 3, "EFlowTrack_IsPU": [0] * 3, "Vertex_Z": [[0.0]] * 3}
    write_delphes_file(tmp_path / "events.root", **branches)
    events = next(DijetFile.inspect(tmp_path / "events.root").iter_particles(0, 3))
    expected = read_events(SOURCE)
    assert events.weights is None
    np.testing.assert_array_equal(
        events.particles.values, expected.particles.take(np.arange(3)).values
    )


@pytest.mark.parametrize("method", ["mktree", "mkrntuple"])
@pytest.mark.parametrize("is_nested", [True, False])
def test_collections_rewritten_by_uproot(tmp_path, method, is_nested):
    ((_, data),) = delphes.iter_collections(SOURCE, delphes.PARTICLE_FLOW, 0, 5, 5)
    if not is_nested:
        data = {f"{name}_{leaf}": data[name][leaf] for name in data for leaf in data[name].fields}
    with uproot.recreate(tmp_path / "events.root") as file:
        getattr(file, method)("events", data)
    np.testing.assert_array_equal(
        read_events(tmp_path / "events.root").particles.values,
        read_events(SOURCE).particles.take(np.arange(5)).values,
    )


def generate_pileup(rng, event_count, particle_count, leaves):
    shape = event_count, particle_count
    values = (
        rng.exponential(0.6, shape),
        rng.uniform(-2.5, 2.5, shape),
        rng.uniform(-3.14, 3.14, shape),
    )
    return ak.zip({leaf: ak.from_regular(v) for leaf, v in zip(leaves, values, strict=True)})


@pytest.mark.parametrize("has_tracks", [True, False])
def test_pileup_is_removed_from_particle_flow_and_towers(tmp_path, has_tracks):
    rng, event_count = np.random.default_rng(0), 30
    ((_, objects),) = delphes.iter_collections(SOURCE, delphes.PARTICLE_FLOW, 0, event_count, 30)
    for name, leaves in delphes.PARTICLE_FLOW.items():
        pileup = generate_pileup(rng, event_count, 700, leaves)
        if name == delphes.TRACKS:
            objects[name]["IsRecoPU"], pileup["IsRecoPU"] = 0, 1
        objects[name] = ak.concatenate([objects[name], pileup], axis=1)
    if not has_tracks:
        towers = [
            ak.zip(dict(zip(("ET", "Eta", "Phi"), ak.unzip(c), strict=False)))
            for c in objects.values()
        ]
        objects = {"Tower": ak.concatenate(towers, axis=1)}
        objects["Vertex"] = ak.zip({"Z": [[0.0, 1.0]] * event_count})
    with uproot.recreate(path := tmp_path / "events.root") as file:
        file.mktree("Delphes", objects)
    write_skim_file(path, tmp_path / "skim.root", SELECTION, "")

    def compute_masses(events):
        dijets, _ = find_dijets(events.take(np.arange(event_count)), 1.0, 0, Counter())
        return compute_invariant_mass(dijets.p4)

    masses, expected = compute_masses(read_events(path)), compute_masses(read_events(SOURCE))
    np.testing.assert_allclose(np.median(masses / expected, axis=0), 1, atol=0.1)
    np.testing.assert_allclose(compute_masses(read_events(tmp_path / "skim.root")), masses)
    particles, _ = delphes.merge_particle_collections(
        {name: c[c.fields[:3]] for name, c in objects.items() if name != "Vertex"}
    )
    uncorrected = compute_masses(ParticleEvents(particles, np.arange(event_count)))
    assert np.median(uncorrected / expected, axis=0)[0] > 1.5


def test_charged_multiplicity_and_btags(tmp_path):
    objects = {
        "EFlowTrack": [(900, 0, 0), (600, 0.3, 0), (700, 0, 3)],
        "EFlowPhoton": [(700, 0.1, 3), (5, 0, 1.5)],
        "EFlowNeutralHadron": [(1, 0, 3)],
        "Jet": [(900, 0, 0, 1), (600, 0.3, 0, 1), (1400, 0, 3, 2)],
    }
    leaves = delphes.PARTICLE_FLOW | {"Jet": ("PT", "Eta", "Phi", "BTag")}
    with uproot.recreate(tmp_path / "events.root") as file:
        records = {
            name: ak.Array([[dict(zip(leaves[name], row, strict=True)) for row in rows]])
            for name, rows in objects.items()
        }
        file.mktree("Delphes", records)
    dijets, _ = find_dijets(read_events(tmp_path / "events.root"), 1.0, 1200, Counter())
    assert dijets.jet_columns["charged_multiplicity"].tolist() == [[1, 2]]
    assert dijets.jet_columns["btag"].tolist() == [[0, 2]]
