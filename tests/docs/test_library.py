"""The Python examples of the current manual and of the released one run."""

import pytest

from tests.docs.snippets import RELEASED_DOCS, ROOT, read_snippets

PAGES = {"released": RELEASED_DOCS / "library.md", "current": ROOT / "docs/running.md"}
# Keyed by the code, so that pages with identical examples run once.
VERSIONS = {"".join(read_snippets(path, "python")): version for version, path in PAGES.items()}


@pytest.mark.slow
@pytest.mark.parametrize("code", VERSIONS, ids=VERSIONS.get)
def test_library_examples_run(code, monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {}
    exec(code, namespace)
    assert namespace["X"].shape == (len(namespace["qcd"]) + 300, 1034)
    assert namespace["efps"].shape == (1, 489)
    assert namespace["scores"].shape == (len(namespace["X"]),)
    assert namespace["result"].best.center == 3500
    assert 0 < namespace["result"].global_pvalue < 0.05
    assert 0 < namespace["test"].pvalue <= 1
