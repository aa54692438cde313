"""Times the stepper in real JupyterLab, beside `interact` with matplotlib's `hlines`.

python -m benchmarks.stepper
"""

import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from tests.jupyter import Lab, lab

PRESSES = 21

# Each instruction makes a range that is read again 24 instructions later.
SETUP = """
import time
import amdgpu_ra as ra
ra.step
ranges = {ranges}
lines = [f"%{{n}}:vgpr_32 = V_MOV_B32_e32 $vgpr0, implicit $exec" for n in range(24)]
lines += [
    f"%{{n}}:vgpr_32 = V_ADD_U32_e32 %{{n - 1}}, %{{n - 24}}, implicit $exec"
    for n in range(24, ranges)
]
fn = ra.parse("\\n".join([*lines, f"S_ENDPGM 0, implicit %{{ranges - 1}}"]))
began = time.perf_counter()
result = ra.allocate(fn)
print(f"allocated in {{time.perf_counter() - began}}")
"""
STEPPER = "ra.step(result, start=ranges // 2)"
BASELINE = """
import matplotlib.pyplot as plt
from ipywidgets import IntSlider, interact
(run,) = [each for each in result.runs if each.register_map]
bars = [
    (register.index, run.intervals[reg].start.number, run.intervals[reg].end.number)
    for reg, register in run.register_map.items()
]
@interact(step=IntSlider(ranges // 2, 1, ranges))
def draw(step):
    plt.figure(figsize=(8, 3))
    plt.hlines(*zip(*bars[:step]))
    plt.show()
"""

# From a key press, or from now, until the frame that shows the change has been painted.
WATCH = """([selector, attribute, fromKey]) => {
    const state = () => document.querySelector(selector)?.getAttribute(attribute);
    const before = state();
    let began = (window.began = performance.now());
    const pressed = (key) => (began = key.timeStamp);
    if (fromKey) addEventListener("keydown", pressed, {capture: true, once: true});
    window.painted = new Promise((done) => {
        const watcher = new MutationObserver(async () => {
            if (!state() || state() === before) return;
            watcher.disconnect();
            await document.querySelector(selector).decode?.();
            requestAnimationFrame(() => {
                const channel = new MessageChannel();
                channel.port1.onmessage = () => done(performance.now() - began);
                channel.port2.postMessage(null);
            });
        });
        watcher.observe(document.body, {subtree: true, childList: true, attributes: true});
    });
}"""
FRAME = ".ra-stepper", "data-frame"
PLOT = ".widget-interact img", "src"


def key_to_paint(page: Page, watched: tuple[str, str], *keys: str) -> float:
    """The median, in milliseconds, going round the keys."""
    times = []
    for press in range(PRESSES):
        page.evaluate(WATCH, [*watched, True])
        page.keyboard.press(keys[press % len(keys)])
        times.append(float(page.evaluate("painted")))
        page.wait_for_timeout(40)
    return statistics.median(times)


def measure(session: Lab, ranges: int, with_baseline: bool) -> dict[str, float]:
    page = session.run([SETUP.format(ranges=ranges)])
    times = {"allocation": 1000 * float(page.get_by_text("allocated in").last.inner_text()[13:])}
    add_cell(session, STEPPER)
    page.evaluate(WATCH, [*FRAME, False])
    session.command("notebook:run-cell")
    times["first paint"] = page.evaluate("painted")
    page.wait_for_selector(".ra-stepper[aria-busy=false]")
    times["all steps loaded"] = page.evaluate("performance.now() - window.began")
    page.locator(".ra-stepper").focus()
    times["step"] = key_to_paint(page, FRAME, "ArrowRight")
    times["jump between the ends"] = key_to_paint(page, FRAME, "End", "Home")
    if with_baseline:
        add_cell(session, BASELINE)
        session.command("notebook:run-cell")
        page.locator(PLOT[0]).scroll_into_view_if_needed()
        page.locator(".widget-interact .noUi-handle").focus()
        times["interact with hlines"] = key_to_paint(page, PLOT, "ArrowRight")
    return times


def add_cell(session: Lab, code: str) -> None:
    session.command("notebook:insert-cell-below")
    cell = "jupyterapp.shell.currentWidget.content.activeCell"
    session.page.evaluate(f"code => {cell}.model.sharedModel.setSource(code)", code)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, lab(Path(folder), height=1300) as session:
        results = {ranges: measure(session, ranges, ranges == 1000) for ranges in (1000, 20000)}
    for ranges, times in results.items():
        for name, milliseconds in times.items():
            print(f"{ranges:>6} ranges  {name:<22} {milliseconds:8.0f} ms")
    ratio = results[1000]["interact with hlines"] / results[1000]["step"]
    print(f"At 1,000 ranges a step is painted {ratio:.1f} times as fast as with interact.")


if __name__ == "__main__":
    main()
