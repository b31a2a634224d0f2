"""The private interfaces of Snakemake on which planning/snakemake_compat.py depends."""

import inspect
import pkgutil
import re

import pytest
import snakemake.api

from tests.helpers.events import ROOT

BASE = "snakemake.persistence:PersistenceBase"
FILE = "snakemake.persistence.file:FilePersistence"
REPORTER = "snakemake.report.html_reporter:Reporter"


def format_failure(name, change):
    return (
        f"In Snakemake {snakemake.__version__}, {name} {change}. Adapt "
        "src/kitchensink/planning/snakemake_compat.py and this test, or cap Snakemake's version."
    )


def resolve_attribute(name):
    try:
        return pkgutil.resolve_name(name)
    except ImportError, AttributeError:
        pytest.fail(format_failure(name, "no longer exists"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"{BASE}.has_metadata", ["self", "job"]),
        (f"{BASE}.has_outdated_metadata", ["self", "job"]),
        (f"{BASE}.input_changed", ["self", "job", "file"]),
        (f"{BASE}.params_changed", ["self", "job", "file"]),
        (f"{FILE}.lock", ["self"]),
        (f"{FILE}.unlock", ["self"]),
        (f"{FILE}.cleanup_locks", ["self"]),
        (f"{FILE}._write_locks", ["self", "lock_type", "keys"]),
        (f"{FILE}._delete_locks", ["self"]),
        ("snakemake.persistence:ParamsChange", ["only_old", "only_new", "files"]),
    ],
)
def test_signatures_are_unchanged(name, expected):
    actual = list(inspect.signature(resolve_attribute(name)).parameters)
    assert actual == expected, format_failure(name, f"takes {actual} instead of {expected}")


@pytest.mark.parametrize(
    ("name", "fragment"),
    [
        (BASE, "self.dag ="),
        (BASE, "def path("),
        (f"{BASE}.lock", "self.locked"),
        (f"{BASE}.lock", "self._write_locks("),
        (FILE, "self._lockdir ="),
        (f"{FILE}._read_locks", "{{n,[0-9]+}}.{lock_type}.lock"),
        ("snakemake.persistence", "NO_PARAMS_CHANGE ="),
        ("snakemake.dag:DAG", "def dependencies("),
        ("snakemake.dag:DAG", "persistence.params_changed("),
        ("snakemake.workflow:Workflow", "= FilePersistence"),
        ("snakemake.workflow:Workflow", "= DbPersistence"),
        ("snakemake.workflow:Workflow", "def scheduler("),
        ("snakemake.scheduling.job_scheduler:JobScheduler", "self.job_rate_limiter ="),
        ("snakemake.settings.types:SchedulingSettings", "max_jobs_per_timespan"),
        ("snakemake.settings.types:MaxJobsPerTimespan", "self.max_jobs"),
        ("snakemake.settings.types:MaxJobsPerTimespan", "self.timespan"),
        ("snakemake.settings.types:ConfigSettings", "config_args"),
        *((REPORTER, f"data.render_{name}(") for name in ("results", "categories", "rules")),
    ],
)
def test_attributes_are_still_used(name, fragment):
    is_present = fragment in inspect.getsource(resolve_attribute(name))
    assert is_present, format_failure(name, f"no longer contains {fragment!r}")


def test_no_other_file_uses_these_interfaces():
    private_use = re.compile(
        r"snakemake\.(persistence|report|dag|scheduling)\b|\b(workflow|snakemake)\._[a-z]"
        r"|\bworkflow\.(persistence|scheduler|dag|\w+_settings)\b"
    )
    patterns = ("Snakefile", "rules/*.smk", "scripts/*.py", "src/**/*.py")
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    assert [path.name for path in paths if private_use.search(path.read_text())] == [
        "snakemake_compat.py"
    ]
