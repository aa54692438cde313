"""No link in the book or the manual is broken. Those to other sites are only checked for form."""

import re
from urllib.parse import unquote

import pytest

from tools import prose
from tools.run_notebooks import GLOSSARY, NOTEBOOKS

ROOT = NOTEBOOKS.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("d*/*.md"), *NOTEBOOKS.glob("*.ipynb")])


def is_broken(page, link):
    if re.match(r"\w+:", link):
        return not re.fullmatch(r"https://[\w-]+(\.[\w-]+)+(/[!-~]*)?", link)
    name, _, anchor = map(unquote, link.partition("#"))
    target = (page.parent / name).resolve() if name else page
    # A learner's workbook holds the notebooks and nothing round them.
    home = page.parent if page.suffix == ".ipynb" else ROOT
    if not link or not target.exists() or not target.is_relative_to(home):
        return True
    name_of = prose.jupyter_anchor if target.suffix == ".ipynb" else prose.slug
    return bool(anchor) and anchor not in {name_of(each) for each, _ in prose.sections(target)}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings(page):
    assert [link for link in prose.links(page) if is_broken(page, link)] == []


@pytest.mark.parametrize(
    "link",
    [
        "",
        "gone.ipynb",
        "#Gone",
        "reference.ipynb#gpus",
        "../README.md",
        "https:/llvm.org",
        "htp://a.b",
    ],
)
def test_a_broken_link_is_noticed(link):
    assert is_broken(NOTEBOOKS / GLOSSARY, link)


def test_every_term_of_the_glossary_leads_to_a_chapter():
    rows = re.findall(r"(?m)^\| \*\*.*", prose.markdown(NOTEBOOKS / GLOSSARY))
    assert rows
    assert [row for row in rows if ".ipynb#" not in row] == [], "no chapter has these in bold"
