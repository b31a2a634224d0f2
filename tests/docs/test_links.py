"""Relative links in the Markdown pages and the source resolve to existing files and headings."""

import re

import pytest

from tests.docs.snippets import ROOT

PATTERNS = ("*.md", "docs/*.md", "config/*.md", "resources/*.md", "results/README.md")
PAGES = sorted(path for pattern in PATTERNS for path in ROOT.glob(pattern))


def read_prose(path):
    return re.sub(r"^```.*?^```$", "", path.read_text(encoding="utf-8"), flags=re.M | re.S)


def list_anchors(path):
    """Return the anchors that GitHub generates for the page's headings."""
    headings = re.findall(r"^#+ (.*)$", read_prose(path), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def list_links(path):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(path))


def is_valid_link(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert [link for link in list_links(page) if not is_valid_link(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_linked_anchors_are_unambiguous(page):
    def is_ambiguous(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        # The API reference repeats a name that two packages export.
        return anchor and target.name != "api.md" and list_anchors(target).count(anchor) > 1

    assert list(filter(is_ambiguous, list_links(page))) == []


def test_links_in_source_files_resolve():
    patterns = ("src/**/*.py", "rules/*.smk", "report/*", "config/*.yaml", "validation/*.py")
    links = {
        (str(path.relative_to(ROOT)), link)
        for pattern in patterns
        for path in ROOT.glob(pattern)
        for link in re.findall(r"docs/\w+\.md(?:#[\w-]+)?", path.read_text(encoding="utf-8"))
    }
    assert links
    assert [item for item in sorted(links) if not is_valid_link(ROOT / "README.md", item[1])] == []


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [p.name for p in ROOT.glob("docs/*.md") if f"](docs/{p.name})" not in readme] == []
