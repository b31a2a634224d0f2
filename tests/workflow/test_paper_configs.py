"""Both paper configs from download to report, on small files with the public files' layouts."""

import hashlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink.features import dijet_features
from tests.helpers.events import DEMO, ROOT, create_lhco_frame, read_demo_particles
from tests.helpers.workflow import DEEP, Project
from tests.helpers.zenodo import create_archive, start_server

pytestmark = pytest.mark.slow

BLOSC = {"key": "df", "complib": "blosc", "complevel": 1}
SIGNAL_COUNT, LOST_COUNT = 220, 3
ARCHIVES = {
    "XtoYYprime": "x_yy_4q",
    "XtoWRto3W": "wkk_3w",
    "ZpToTpTp": "zp_tztz",
    "YtoHHto4T": "gkk_4t",
}


@pytest.fixture
def server(monkeypatch):
    with start_server(monkeypatch) as server:
        yield server


def create_project(directory, name, server, files):
    """Serve `files`, for a copy of the workflow that differs only in their checksums."""
    (root := directory / "workflow").mkdir()
    shutil.copy(ROOT / "Snakefile", root)
    shutil.copytree(ROOT / "config", root / "config")
    for entry in ("envs", "profiles", "report", "resources", "rules", "scripts", "src"):
        (root / entry).symlink_to(ROOT / entry)
    registry, listings = yaml.safe_load((root / "config/public_files.yaml").read_text()), {}
    for path in files.iterdir():
        entry, content = registry[path.name], path.read_bytes()
        checksum = hashlib.md5(content).hexdigest()
        entry |= {"md5": checksum} if "md5" in entry else {}
        server.responses[f"/records/{entry['record']}/files/{path.name}"] = [content]
        listing = listings.setdefault(f"/api/records/{entry['record']}", [])
        listing.append({"key": path.name, "checksum": f"md5:{checksum}"})
    server.responses |= {url: [json.dumps({"files": listings[url]}).encode()] for url in listings}
    (root / "config/public_files.yaml").write_text(yaml.safe_dump(registry))
    config = yaml.safe_load((ROOT / f"config/{name}.yaml").read_text())
    return Project(directory, config | {"downloads": {"url": server.url}}, root)


def count_region_events(path):
    table = dijet_features(path, degree=1)
    return int((table.mjj.between(3300, 3700) & (table.get("label", 0) == 0)).sum())


def write_dijet_files(directory):
    """Return the number of background events in the signal region."""
    rng = np.random.default_rng(0)

    def read_shuffled(sample, count):
        """The public files do not sort the particles."""
        padded = read_demo_particles(sample, 0, count)
        for event in padded:
            rng.shuffle(event[: np.count_nonzero(event[:, 0])])
        return padded

    padded = [read_shuffled("qcd_inclusive", 1500), read_shuffled("lhco_2prong", SIGNAL_COUNT)]
    frame = create_lhco_frame(np.concatenate(padded), np.repeat([0, 1], list(map(len, padded))))
    main_path = directory / "events_anomalydetection_v2.h5"
    frame.sample(frac=1, random_state=0, ignore_index=True).to_hdf(main_path, **BLOSC)
    frame = create_lhco_frame(read_shuffled("lhco_3prong", SIGNAL_COUNT), np.ones(SIGNAL_COUNT))
    frame.to_hdf(directory / "events_anomalydetection_Z_XY_qqq.h5", **BLOSC)

    # The columns px0, py0 and pz0 hold pT, eta and phi. The 14 jet columns follow.
    names = [f"{name}{index}" for index in range(700) for name in ("px", "py", "pz")]
    leaves = ("px", "py", "pz", "m", "tau1", "tau2", "tau3")
    jet_columns = {f"{leaf}j{jet}": 1.0 for jet in (1, 2) for leaf in leaves}
    frame = create_lhco_frame(read_shuffled("qcd_window", 800)).set_axis(names, axis=1)
    extra_path = directory / "events_anomalydetection_qcd_extra_inneronly_4vecs_and_features.h5"
    frame.join(pd.DataFrame(jet_columns, frame.index)).to_hdf(extra_path, **BLOSC)

    for name, sample in ARCHIVES.items():
        frame = create_lhco_frame(read_shuffled(sample, SIGNAL_COUNT)).rename(columns=str)
        frame.assign(signal=1).to_hdf(path := directory / "a.h5", key="Particles", format="table")
        members = {f"{name}/events.root": b"root", f"{name}/events.h5": path.read_bytes()}
        (directory / f"{name}.tar.gz").write_bytes(create_archive(members))
        path.unlink()
    return count_region_events(main_path) + count_region_events(extra_path)


def test_dijet_config_runs_although_a_few_events_are_lost(tmp_path, server):
    (files := tmp_path / "files").mkdir()
    test_count = write_dijet_files(files) - 250 - 500
    project = create_project(tmp_path, "paper_dijet", server, files)
    project.config["features"] = {"shard_events": 600_000}
    project.config["samples"]["gkk_4t"]["injections"] = [30]
    project.config["weak"] |= {
        **{"data_events": 250, "template_events": 500, "test_signal_events": 50},
        **{"test_background_events": test_count + LOST_COUNT},
        **{"injections": [30], "repeats": 1, "members": 2},
    }
    project.run(cores=1)
    assert (project.results / "report.html").is_file()
    assert len(project.read_table("regret").query("target == 5")) == 10
    assert project.read_table("signals").region_share.between(0.55, 0.95).sum() == 6
    counts = project.read_table("event_counts").set_index(["sample", "set"]).events["(background)"]
    assert counts[["data", "template", "test"]].tolist() == [250, 500, test_count]


def convert_dilepton_table(table, label):
    """Split the leptons by flavour, and add the public tables' other columns."""
    for number, flavour in ((1, "Muon"), (2, "Electron")):
        for leaf in ("PT", "Eta", "Phi"):
            table[f"{flavour}1_{leaf}"] = table.pop(f"Lepton{number}_{leaf}")
            table[f"{flavour}2_{leaf}"] = 0.0
    return table.drop(columns="BJet_Multi").assign(
        Jet_Multi=(table.filter(regex=r"^Jet\d_PT") > 0).sum(axis=1),
        Electron_Multi=1,
        Muon_Multi=1,
        gen_label=label,
        gen_split=np.resize(["train", "val", "test"], len(table)),
    )


@pytest.mark.skipif(not shutil.which("DelphesPythia8"), reason="needs Delphes")
def test_dilepton_config_finds_the_weights_convention(tmp_path, server):
    (files := tmp_path / "files").mkdir()
    background = pd.read_parquet(DEMO / "dilepton/background.parquet")
    background["gen_xsec"] = background.groupby("gen_filter").gen_xsec.transform("sum")
    tables = {"bkg": convert_dilepton_table(background[::3].copy(), "bkg")}
    for name, sample in {
        "wohg_hq1000": "hq_1000",
        "wohg_hq1400": "hq_1400",
        "fcnc": "fcnc",
    }.items():
        table = pd.read_parquet(DEMO / f"dilepton/{sample}.parquet")[:400].copy()
        table["gen_filter"], table["gen_xsec"] = ["a", "b"] * 200, [0.1, 0.2] * 200
        tables[name] = convert_dilepton_table(table, "signal")
    for name, table in tables.items():
        table.to_hdf(files / f"{name}_pythia_sanitised_features.h5", key="df")
    project = create_project(tmp_path, "paper_dilepton", server, files)
    section = project.config["dilepton"]
    for name in ("rs", "2hdm", "lrsm"):
        section["samples"][name]["simulate"]["events"] = 400
    section |= {"models": 2, "test": {"permutations": 19, "pseudo_experiments": 1}}
    section["detectors"]["hbos"]["scan"] = {"n_bins": [1, 8]}
    section["detectors"]["iforest"]["scan"] = {"n_estimators": [10, 20]}
    for name in ("autoencoder", "deep_svdd"):
        section["detectors"][name] |= DEEP | {"trials": 1}
    project.run(cores=1)
    assert (project.results / "report.html").is_file()
    samples = project.read_table("dilepton_samples").set_index("sample")
    assert samples.gen_xsec["background"] == "per_subsample"
    assert samples.expected["background"] == pytest.approx(161_500, rel=0.01)
    best = project.read_table("auc").groupby("signal").first()
    assert len(best) == 6
    assert best.best_feature["hq_1400"] == "ScalarHT_HT"

    section["samples"]["background"]["gen_xsec"] = "per_event"
    assert "its expected_pb is 1.1" in project.run(fails=True, cores=1)
