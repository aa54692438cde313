"""The static site, with one chapter run for it and the others as they are stored."""

import re
import subprocess
import sys
from html import unescape
from urllib.parse import unquote

import pytest

from tools.run_notebooks import NOTEBOOKS, chapters
from tools.site.__main__ import main

FIRST = f"notebooks/{chapters(NOTEBOOKS)[0].stem}.html"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "tools.site", "--out", out, "--run", "00"]
    done = subprocess.run(command, cwd=NOTEBOOKS.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return out / "html"


def test_every_link_and_anchor_leads_somewhere_and_nothing_is_fetched(site):
    pages = {
        path: re.sub(r"(?s)(<script[^>]*>).*?</script>", r"\1", path.read_text(encoding="utf-8"))
        for path in site.rglob("*.html")
        if "_static" not in path.parts
    }
    assert {site / "notebooks" / f"{path.stem}.html" for path in chapters(NOTEBOOKS)} < set(pages)
    ids = {path: set(re.findall(r' id="(.*?)"', text)) for path, text in pages.items()}
    broken = []
    for path, text in pages.items():
        for tag, link in set(re.findall(r'<(\w+)[^<>]* (?:href|src)="(.*?)"', text)):
            if tag == "a" and link.startswith("https://"):
                continue
            name, _, anchor = unescape(link).partition("#")
            target = (path.parent / unquote(name.partition("?")[0])).resolve() if name else path
            if not target.is_file() or (anchor and unquote(anchor) not in ids[target]):
                broken.append(f"{path.name}: {link}")
    assert broken == []


@pytest.mark.browser
def test_stepper_quiz_and_search_work_with_the_network_off(site):
    from playwright.sync_api import expect

    from tests.jupyter import TIMEOUT_MS, chromium

    with chromium() as browser:
        page, faults = browser.new_context(offline=True).new_page(), []
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.goto((site / FIRST).as_uri())

        steppers = chapters(NOTEBOOKS)[0].read_text(encoding="utf-8").count('"ra.step(')
        expect(page.locator(".ra-stepper")).to_have_count(steppers, timeout=TIMEOUT_MS)
        stepper = page.locator(".ra-stepper").first
        expect(stepper.locator(".ra-counter")).to_have_text(re.compile("^1 /"), timeout=TIMEOUT_MS)
        stepper.get_by_role("button", name="Next step (right arrow)").click()
        page.keyboard.press("ArrowRight")
        expect(stepper.locator(".ra-counter")).to_have_text(re.compile("^3 /"))

        quiz = page.locator(".text_html", has_text="Quiz.").first
        option = quiz.locator("details", has_text="✓ Right.")
        expect(option.get_by_text("✓ Right.")).to_be_hidden()
        option.locator("summary").press("Enter")
        expect(option.get_by_text("✓ Right.")).to_be_visible()
        assert faults == []

        page.goto(f"{(site / 'search.html').as_uri()}?q=cascade")
        page.locator("#search-results a", has_text="07. Eviction").first.wait_for()
        page.goto(f"{(site / 'search.html').as_uri()}?q=with_budget")
        page.locator("#search-results a", has_text="amdgpu_ra.with_budget").first.wait_for()


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "html").mkdir()
    with pytest.raises(SystemExit):
        main(["--out", str(tmp_path)])
    assert [path.name for path in tmp_path.iterdir()] == ["html"]
