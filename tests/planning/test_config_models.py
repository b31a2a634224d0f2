"""The config's models, and the schema and key reference that are generated from them."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from kitchensink.planning.config.loading import load_config
from kitchensink.planning.config.reference import render_files
from tests.helpers.events import ROOT

SHIPPED_CONFIGS = sorted(
    {path.stem for path in ROOT.glob("config/*.yaml")} - {"schema", "public_files"}
)


def load_file(path):
    return load_config(yaml.safe_load(path.read_bytes()), [path])


def test_the_generated_files_are_up_to_date():
    files = render_files(ROOT / "config")
    outdated = [path.name for path, text in files.items() if path.read_text() != text]
    assert outdated == [], "Run `python scripts/config_reference.py`."


@pytest.mark.parametrize("name", SHIPPED_CONFIGS)
def test_a_resolved_config_loads_as_itself(name, tmp_path):
    resolved = json.dumps(load_file(ROOT / f"config/{name}.yaml").to_dict())
    (path := tmp_path / "config.json").write_text(resolved)
    assert json.dumps(load_config(json.loads(resolved), [path]).to_dict()) == resolved


@pytest.mark.parametrize("name", ["jets", "study"])
def test_the_config_json_of_a_released_version_loads_as_its_source(name):
    with tarfile.open(ROOT / "tests/data/results_1b08ef9.tar.xz") as archive:
        files = {Path(member.name): member for member in archive}
        stored = json.load(archive.extractfile(files[Path("results", name, "config.json")]))
        source = yaml.safe_load(archive.extractfile(files[Path(f"{name}.yaml")]))
    assert load_config(stored) == load_config(source)


def test_an_empty_section_enables_its_defaults():
    config = load_config({"name": "a", "weak": None})
    assert (config.weak.members, config.search) == (50, None)
    assert "search" not in config.to_dict()


def test_a_config_is_immutable():
    with pytest.raises(ValidationError, match="frozen"):
        load_config({"name": "a"}).jets.radius = 0.4


@pytest.mark.parametrize(
    ("module", "library"),
    [("runtime.job", "pydantic"), ("runtime.history", "pydantic"), ("planning.run", "numba")],
)
def test_slow_libraries_are_not_imported(module, library):
    code = (
        f"import sys, kitchensink.{module}\n"
        "from kitchensink.templates import TEMPLATES\n"
        f"print('iad' in TEMPLATES, {library!r} in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"
