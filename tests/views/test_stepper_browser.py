import pytest

import amdgpu_ra as ra
from tests.views.stepper_examples import CROWDED, walk

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

from tests.jupyter import chromium, lab  # noqa: E402

# The columns of the chart that hold the yellow of the range in hand, and its background.
PIXELS = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const columns = [];
    for (let at = 0; at < data.length; at += 4) {
        if (data.slice(at, at + 3).join() === "240,228,66") columns.push((at / 4) % canvas.width);
    }
    return {left: columns.reduce((a, b) => Math.min(a, b), 1e9), count: columns.length, paper: data[0]};
}"""


def test_stepping_in_jupyterlab(tmp_path):
    setup = f"import time, amdgpu_ra as ra\nresult = ra.allocate(ra.parse({CROWDED!r}), vgprs=3)"
    setup += "\nimport amdgpu_ra.views.stepper.widget as w\nw.MANY_FRAMES = 5  # In two parts."
    with lab(tmp_path) as session:
        page = session.run([setup, "stepper = ra.step(result)\nstepper"])
        stepper = page.locator(".ra-stepper")
        sentence, chart = stepper.locator(".ra-sentence"), stepper.locator("canvas")
        queue = stepper.get_by_label("Queue").locator("tr")
        stepper.focus()
        expect(sentence).to_contain_text("8 live ranges")
        expect(queue).to_have_count(1 + 8)
        assert chart.evaluate(PIXELS)["count"] == 0

        page.keyboard.press("ArrowRight")
        expect(sentence).to_contain_text("%0 takes v0")
        expect(queue).to_have_count(1 + 7)
        expect(chart).to_have_attribute("aria-label", chart_label(1))
        first = chart.evaluate(PIXELS)
        page.keyboard.press("e")
        expect(sentence).to_contain_text("%3 evicts %1 from v1")
        expect(stepper.get_by_label("Why")).to_contain_text("is the cheapest to clear")
        assert first["left"] < chart.evaluate(PIXELS)["left"] < 1e9

        # In a notebook these keys would add a cell and then delete it.
        for key in "add":
            page.keyboard.press(key)
        expect(page.locator(".jp-Cell")).to_have_count(2)

        stepper.get_by_label("Next spill").click()
        expect(stepper.locator(".ra-line.ra-is-added").first).to_be_visible()
        expect(stepper.get_by_label("Code")).to_contain_text("SI_SPILL_V32")
        page.keyboard.press("Home")
        expect(stepper.get_by_label("Code")).not_to_contain_text("SI_SPILL_V32")

        stepper.get_by_label("Code").locator("[data-register='%1']").first.click()
        expect(stepper.locator(".ra-story")).to_contain_text("evict")
        expect(queue.locator(".ra-followed")).to_have_text("%1")

        assert chart.evaluate(PIXELS)["paper"] > 200
        session.theme("Dark")
        page.wait_for_function(f"c => ({PIXELS})(c).paper < 50", arg=chart.element_handle())

        # The kernel knows what is followed and can set the step. While it is busy, keys still work.
        code = "stepper.frame = 2 if stepper.follow == '%1' else 9; time.sleep(60)"
        kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        page.wait_for_timeout(500)
        page.evaluate(f"code => {{ {kernel}.requestExecute({{code}}); }}", code)
        expect(stepper).to_have_attribute("data-frame", "2", timeout=20_000)
        stepper.press("End")
        expect(sentence).to_contain_text("The rewriter")
        page.evaluate(f"{kernel}.interrupt()")
        assert not session.errors


def chart_label(placed):
    return f"{placed} of 8 ranges are in registers; peak pressure 4, with 3 VGPRs to give"


def test_fragments_step_offline_and_text_stays_text():
    markup = "</script><img src=x onerror='window.broken=1'>"
    nbody = ra.step(ra.allocate(ra.load("nbody"), vgprs=24), start="placement")
    lanes = ra.step(ra.allocate(ra.load("uniforms")), start="lanes")
    with chromium() as browser:
        page, errors = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: errors.append(request.url))
        page.set_content(f"<!doctype html>{walk(markup).html()}{nbody.html()}{lanes.html()}")
        expect(page.locator(".ra-stepper")).to_have_count(3, timeout=30_000)
        by_hand, graph, grid = page.locator(".ra-stepper").all()

        by_hand.get_by_label("Next load").click()
        expect(by_hand.locator(".ra-sentence")).to_have_text(f"Line 1: {markup}")
        expect(by_hand.locator(".ra-line.ra-is-focus")).to_contain_text("LOAD")
        assert page.locator("img").count() == 0
        by_hand.get_by_label("Play or pause").click()
        expect(by_hand.locator(".ra-counter")).to_have_text("3 / 3")

        expect(graph.locator(".ra-node")).to_have_count(len(ra.load("nbody").blocks))
        voted = graph.locator(".ra-edge.ra-is-chosen, .ra-edge.ra-is-spill")
        expect(voted).to_have_count(0)
        graph.press("ArrowRight")
        expect(voted).to_have_count(1)
        graph.get_by_label("Step", exact=True).fill(str(nbody.board.now - 1))
        expect(graph.locator(".ra-sentence")).to_contain_text("The rewriter")

        expect(grid.locator(".ra-cell")).to_have_count(64)
        expect(grid.locator(".ra-cell.ra-marked").first).to_contain_text("s")
        grid.get_by_role("button", name="VGPR run").click()
        expect(grid.locator("canvas")).to_be_visible()
        assert not errors
