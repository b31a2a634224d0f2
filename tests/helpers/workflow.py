"""Running the real workflow in a test's temporary directory."""

import copy
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from kitchensink.io import delphes
from kitchensink.io.results import read_results
from tests.helpers.events import DEMO, ROOT, generate_table
from tests.helpers.fork_server import get_forking_python

LABEL = "_50% & $5 </script><b>"
DEEP = {
    "scan": {"latent_dim": [2]},
    "trials": 3,
    "options": {"max_epochs": 4, "layers": 1, "activation": "relu"},
    "space": {"units": [8, 16]},
}


def list_started_rules(output):
    return re.findall(r"^(?:local)?rule (\w+):", output, re.M)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


class Project:
    """A directory with a config, as a user would have."""

    def __init__(self, directory, config, root=ROOT):
        self.directory, self.config, self.root = Path(directory), config, root
        self.results = self.directory / "results" / config["name"]

    def copy_to(self, directory, *ignored_names):
        shutil.copytree(
            self.directory,
            directory,
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns(*ignored_names),
        )
        return Project(directory, copy.deepcopy(self.config))

    def start(self, *arguments, cores=2, python=sys.executable):
        text = yaml.safe_dump(self.config, sort_keys=False)
        (self.directory / "my config.yaml").write_text(text)
        command = [python, "-m", "snakemake", *arguments, "--cores", str(cores)]
        command += ["--snakefile", self.root / "Snakefile", "--configfile", "my config.yaml"]
        return subprocess.Popen(
            command,
            cwd=self.directory,
            env=os.environ | {"PYTHONPATH": str(self.root / "src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, fails=False, cores=2, python=None):
        python = python or get_forking_python(preloads_package=self.root == ROOT)
        with self.start(*arguments, cores=cores, python=python) as process:
            output = process.communicate()[0]
        assert (process.returncode != 0) == fails, output[-6000:]
        return output

    def count_planned_jobs(self, *arguments):
        """How many jobs of each rule a run would start."""
        return Counter(list_started_rules(self.run(*arguments, "-n")))

    def read_table(self, name):
        return read_results(self.results / f"tables/{name}.csv")

    def read_tables(self):
        """All tables, without timings."""
        names = sorted({path.stem for path in self.results.glob("tables/*.csv")})
        tables = {name: self.read_table(name) for name in names if name != "training_cost"}
        return {
            name: table.drop(columns="cpu_seconds", errors="ignore")
            for name, table in tables.items()
        }


def assert_same_tables(actual, expected):
    assert list(actual) == list(expected) != []
    for name, table in actual.items():
        pd.testing.assert_frame_equal(table, expected[name], obj=name, check_exact=True)


def copy_events(sample, event_count, target):
    source = DEMO / f"dijet/{sample}.root"
    _, header = delphes.inspect_file(source, delphes.PARTICLE_FLOW)
    ((_, objects),) = delphes.iter_collections(
        source, delphes.PARTICLE_FLOW, 0, event_count, event_count
    )
    delphes.write_skim(target, objects, header)


def create_table_project(directory):
    """The dijet study on toy feature tables, which needs few jobs."""
    rng = np.random.default_rng(0)
    generate_table(rng, 25_000).to_parquet(directory / "background.parquet")
    for name in ("first", "second"):
        generate_table(rng, 1000, signal=True).to_csv(directory / f"{name}.csv", index=False)
    sizes = dict.fromkeys(("data_events", "template_events", "test_background_events"), 1500)
    return Project(
        directory,
        {
            "name": "toys",
            "samples": {
                "background": {"role": "background", "files": "background.parquet"},
                "first": {"role": "signal", "files": "first.csv"},
            },
            "feature_sets": {"mine": {"columns": ["a", "b", "c"]}},
            "weak": sizes
            | {"test_signal_events": 300, "templates": ["iad"], "injections": [0, 100]}
            | {"repeats": 2, "members": 3},
        },
    )


def create_search_project(directory, table, **settings):
    """A quick search of one table of features."""
    table.to_parquet(directory / "data.parquet")
    samples = {"data": {"role": "unlabelled", "files": "data.parquet"}}
    search = {"centers": [3500], "members": 2, "toys": 1000} | settings
    return Project(directory, {"name": "search", "samples": samples, "search": search})


def create_particle_project(directory):
    """Both studies and a search, from small ROOT files with names that need quoting."""
    (directory / 'it\'s "my" $data').mkdir()
    qcd, signal = (f'it\'s "my" $data/{name}.root' for name in ("q c;d", "signal"))
    copy_events("qcd_inclusive", 3600, directory / qcd)
    copy_events("gkk_4t", 500, directory / signal)
    tables = {"sm": ("background", 3000), "new": ("hq_1400", 300), "seen": ("lrsm", 200)}
    for name, (source, size) in tables.items():
        table = pd.read_parquet(DEMO / f"dilepton/{source}.parquet").sample(size, random_state=0)
        table.assign(gen_xsec=1e-6, gen_filter="").to_parquet(directory / f"{name}.parquet")
    sizes = dict.fromkeys(("data_events", "template_events", "test_background_events"), 280)
    return Project(
        directory,
        {
            "name": "tiny",
            "samples": {
                "qcd-v1.2": {"role": "background", "files": "it's*/q*.root"},
                "g_kk.4t": {"role": "signal", "files": signal, "label": LABEL, "prongs": "=6+6"},
            },
            "features": {"efp_degree": 4, "shard_events": 2000},
            "weak": sizes
            | {"test_signal_events": 100, "injections": [0, 130], "repeats": 2, "members": 3}
            | {
                "templates": ["iad", "cwola", "interpolated", "supervised"],
                "feature_sets": ["combined"],
            },
            "comparison": {
                "feature_sets": ["baseline"],
                "models": 1,
                "detectors": {"hbos": {"scan": {"n_bins": [5]}}},
            },
            "search": {
                "samples": ["qcd-v1.2"],
                "injection": {"signal": "g_kk.4t", "events": 120},
                "centers": [3500],
                "working_points": [0.05],
                "members": 3,
            },
            "dilepton": {
                "samples": {
                    "sm": {"role": "background", "files": "sm.parquet", "gen_xsec": "per_event"},
                    "new": {"role": "signal", "files": "new.parquet"},
                    "seen": {"role": "unlabelled", "files": "seen.parquet"},
                },
                "models": 1,
                "detectors": {
                    "neighbours": {"class": "pyod.models.knn.KNN", "scan": {"n_neighbors": [2, 5]}},
                    "autoencoder": DEEP
                    | {"options": DEEP["options"] | {"dropout": 0.0, "normalisation": "none"}},
                },
                "test": {"permutations": 99, "s_over_sqrt_b": [2, 8], "pseudo_experiments": 2},
            },
        },
    )


def read_visible_outputs(project):
    """Return all that a run wrote, except the events' own cache, checksums and times."""
    contents = {}
    for path in sorted(project.results.rglob("*.*")):
        name = path.relative_to(project.results).as_posix()
        if path.is_dir() or re.match(r"cache/|provenance|history/(seen|.*provenance)", name):
            continue
        if path.suffix == ".log":
            contents[name] = re.sub(
                r"(?m)^.* Progress: .*\n|^[\d-]+ [\d:,]+ |in [\d.]+ s$|'stamp': .*?\]",
                "",
                path.read_text(),
            )
        else:
            contents[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return contents
