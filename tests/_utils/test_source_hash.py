"""The code hash follows every form of import, and the versions of the libraries."""

import shutil
import subprocess
import sys

import pytest

from tests.helpers.events import ROOT


@pytest.fixture
def source_directory(tmp_path):
    shutil.copytree(ROOT / "src/kitchensink", tmp_path / "kitchensink")
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/sibling.py").write_text("import kitchensink.stats.roc\n")
    return tmp_path


def compute_hash(source_directory, file):
    """Hash `file` in a subprocess that imports kitchensink from `source_directory`."""
    code = "import pathlib, sys, kitchensink._utils.source_hash as module\n"
    code += "print(module.hash_code_and_libraries(pathlib.Path(sys.argv[1]).resolve()))"
    return subprocess.check_output([sys.executable, "-c", code, file], cwd=source_directory)


def append_line(path):
    path.write_text(path.read_text() + "edited = True\n")


@pytest.mark.parametrize(
    ("file", "statement", "edited_file"),
    [
        ("scripts/job.py", "import kitchensink.stats.roc", "stats/roc.py"),
        ("scripts/job.py", "import kitchensink.stats.roc as roc", "stats/__init__.py"),
        ("scripts/job.py", "import kitchensink.stats", "stats/two_sample.py"),
        ("scripts/job.py", "from kitchensink import stats", "stats/roc.py"),
        ("scripts/job.py", "from kitchensink.stats import asimov", "stats/roc.py"),
        ("scripts/job.py", "from kitchensink.stats import *", "stats/roc.py"),
        (
            "scripts/job.py",
            "from kitchensink.weak import BoostedEnsemble",
            "weak/gbdt/splitting.py",
        ),
        # No import statement names these modules; a Registry imports them.
        ("scripts/job.py", "from kitchensink.io.readers import READERS", "io/readers/csv.py"),
        ("scripts/job.py", "from kitchensink.io.readers import READERS", "io/pandas_hdf5.py"),
        ("scripts/job.py", "import sibling", "stats/roc.py"),
        ("kitchensink/stats/new.py", "from . import roc", "stats/roc.py"),
        ("kitchensink/stats/new.py", "from .roc import asimov", "stats/roc.py"),
        ("kitchensink/weak/new.py", "from ..stats import asimov", "stats/roc.py"),
        ("kitchensink/stats/new.py", "from . import sigma_min", "stats/sensitivity.py"),
    ],
)
def test_hash_depends_on_imported_modules_only(source_directory, file, statement, edited_file):
    (source_directory / file).write_text(f"{statement}\n")
    before = compute_hash(source_directory, file)
    append_line(source_directory / "kitchensink/plots/style.py")
    assert compute_hash(source_directory, file) == before
    append_line(source_directory / "kitchensink" / edited_file)
    assert compute_hash(source_directory, file) != before


def test_hash_depends_on_a_module_added_to_a_registry_package(source_directory):
    (source_directory / "scripts/job.py").write_text("from kitchensink.io.readers import READERS")
    before = compute_hash(source_directory, "scripts/job.py")
    (source_directory / "kitchensink/io/readers/added.py").write_text("name = 'added'\n")
    assert compute_hash(source_directory, "scripts/job.py") != before


@pytest.mark.parametrize(
    ("library", "affected", "unaffected"),
    [
        ("fastjet", "select_events", "train_ensembles"),
        ("numba", "compute_features", "draw_figure"),
        ("llvmlite", "score_window", "draw_figure"),
        ("scikit_learn", "score_scan", "compute_features"),
        ("tensorflow", "tune_detector", "score_window"),
        ("matplotlib", "draw_figure", "train_ensembles"),
    ],
)
def test_hash_depends_on_versions_of_imported_libraries_only(
    source_directory, library, affected, unaffected
):
    scripts = [ROOT / f"scripts/{name}.py" for name in (affected, unaffected)]
    before = [compute_hash(source_directory, script) for script in scripts]
    (metadata := source_directory / f"{library}-999.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: {library}\nVersion: 999\n")
    after = [compute_hash(source_directory, script) for script in scripts]
    assert (after[0] != before[0], after[1] != before[1]) == (True, False)


@pytest.mark.parametrize("name", ["table.txt", "weights.npz", "model.onnx"])
def test_hash_depends_on_data_files(source_directory, name):
    (source_directory / "scripts/job.py").write_text(f"path = {name!r}\n")
    (path := source_directory / "scripts" / name).write_bytes(b"1")
    before = compute_hash(source_directory, "scripts/job.py")
    path.write_bytes(b"2")
    assert compute_hash(source_directory, "scripts/job.py") != before


def test_hash_depends_on_a_module_in_a_directory_without_an_initializer(source_directory):
    (source_directory / "scripts/job.py").write_text("from helpers.jets import energy\n")
    (source_directory / "scripts/helpers").mkdir()
    (module := source_directory / "scripts/helpers/jets.py").write_text("energy = 1\n")
    before = compute_hash(source_directory, "scripts/job.py")
    append_line(module)
    assert compute_hash(source_directory, "scripts/job.py") != before


def test_hash_does_not_depend_on_the_state_of_the_cache(source_directory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_directory := source_directory / "cache"))
    hashes = {compute_hash(source_directory, "scripts/sibling.py") for _ in range(2)}
    entries = list(cache_directory.rglob("*.txt"))
    assert entries
    for path in entries:
        path.write_text(path.read_text().replace("kitchensink", "kitchensinj"))
    hashes.add(compute_hash(source_directory, "scripts/sibling.py"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(entries[0]))  # no directory can be created in a file
    assert hashes == {compute_hash(source_directory, "scripts/sibling.py")}
