"""The chapters as a learner meets them: in JupyterLab, first as stored and then run."""

import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from tools.run_notebooks import GLOSSARY, NOTEBOOKS, WIDGET_VIEW, chapters, read

CONTROLS = re.compile(
    r"(?m)^\s*- '?(button|slider|textbox|combobox|spinbutton|checkbox|radio|listbox)\b(?! \")(.*)"
)
"""In Playwright's outline of what a screen reader finds, a control that has no name."""

WIDGETS = ".jp-OutputArea-output:has(.ra-stepper, .jupyter-widgets)"
# A model is asked for its view later than the cell ends, so this is polled.
ALL_DRAWN = """([selector, count]) => {
    const views = [...document.querySelectorAll(selector)];
    const controls = "button, input, select, [role=slider]";
    const drawn = view => view.offsetHeight > 20 && view.querySelector(controls);
    return views.length === count && views.every(drawn);
}"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    from tests.jupyter import lab

    folder = tmp_path_factory.mktemp("workbook")
    shutil.copytree(NOTEBOOKS, folder, dirs_exist_ok=True)
    with lab(folder) as started:
        yield started


def outputs(notebook):
    return [each for cell in notebook.cells for each in cell.get("outputs", ())]


def texts(cell):
    shown = cell.get("outputs", ())
    return "".join(each.get("text") or each.get("data", {}).get("text/plain", "") for each in shown)


@pytest.mark.browser
@pytest.mark.parametrize("path", chapters(NOTEBOOKS), ids=lambda path: path.name[:2])
def test_shows_its_pictures_unrun_then_runs_and_draws_every_widget(session, path):
    from playwright.sync_api import expect

    stored = read(session.folder / path.name)
    page = session.open(path.name)
    session.errors.clear()
    session.console.clear()
    try:
        pictures = sum("image/png" in each.get("data", {}) for each in outputs(stored))
        page.wait_for_function(
            """count => [...document.querySelectorAll(".jp-RenderedImage img")]
                .filter(image => image.naturalWidth > 0).length === count""",
            arg=pictures,
            polling=200,
        )
        assert page.locator(".jp-CodeCell .jp-RenderedHTML:not(.jp-mod-trusted)").count()

        session.run_all()
        run = nbformat.from_dict(page.evaluate("jupyterapp.shell.currentWidget.model.toJSON()"))
        for before, after in zip(stored.cells, run.cells, strict=True):
            assert texts(after) == texts(before), before.source
        widgets = sum(WIDGET_VIEW in each.get("data", {}) for each in outputs(run))
        page.wait_for_function(ALL_DRAWN, arg=[WIDGETS, widgets], polling=200)
        for view in page.locator(WIDGETS).all():
            view.scroll_into_view_if_needed()
            expect(view.locator("[aria-busy=true], [role=slider]:not([aria-label])")).to_have_count(
                0, timeout=30_000
            )
            assert CONTROLS.findall(view.aria_snapshot()) == []
        assert session.errors == []
        assert session.console == []
    finally:
        page.evaluate("jupyterapp.shell.currentWidget.context.model.dirty = false")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


@pytest.mark.browser
def test_a_term_of_the_glossary_opens_its_chapter_at_the_definition(session):
    from playwright.sync_api import expect

    page = session.open(GLOSSARY)
    page.locator("tr", has_text="Cascade number").get_by_role("link").first.click()
    expect(page.get_by_role("heading", name="Why it ends").first).to_be_in_viewport(timeout=60_000)


def test_nbval_fails_a_chapter_when_the_priority_rule_changes(tmp_path):
    startup = tmp_path / "profile_default/startup"
    startup.mkdir(parents=True)
    (startup / "longest_first.py").write_text(
        "from amdgpu_ra.regalloc import policies as _policies\n"
        "_policies.priority.__code__ = (lambda waiting: waiting.size).__code__\n"
    )
    (chapter,) = NOTEBOOKS.glob("06_*.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-x", chapter]
    done = subprocess.run(
        [*command, "-p", "no:cacheprovider"],
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert re.search(r"1 failed, \d+ passed", done.stdout), done.stdout
    assert "Cell outputs differ" in done.stdout
    assert "show_source(" not in done.stdout, "a decision must differ, and not just a listing"
