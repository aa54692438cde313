"""The budget explorer: move a slider, and the function is allocated again."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import ipywidgets as widgets

from amdgpu_ra.explain.what_if import Setting, Trial, attempt, options_of
from amdgpu_ra.ir.function import Function
from amdgpu_ra.result import Result
from amdgpu_ra.views import plots
from amdgpu_ra.views.markup import escape
from amdgpu_ra.views.rows import original
from amdgpu_ra.views.slider_names import SliderNames
from amdgpu_ra.views.words import count

_OWN = "its own"


class BudgetExplorer(widgets.VBox):  # type: ignore[misc]
    """Allocation runs beside the kernel's thread, and only ever for the newest setting."""

    def __init__(self, subject: Function | Result, file: str = "vgpr", **options: Any) -> None:
        self.fn, self._file = original(subject), file
        self._options = (options_of(subject) if isinstance(subject, Result) else {}) | options
        look = {"style": {"description_width": "120px"}, "layout": {"width": "400px"}}

        def slider(label: str, values: list[int]) -> widgets.SelectionSlider:
            choices = [(_OWN, 0), *((str(each), each) for each in values)]
            return widgets.SelectionSlider(options=choices, description=label, **look)

        self.controls = {
            "workgroup": slider("Work-group size", [1024, 512, 256, 128, 64]),
            "waves": slider("Fewest waves", list(range(1, self.fn.gpu.max_waves + 1))),
            "vgprs": slider("VGPRs", list(range(256, 0, -4))),
            "sgprs": slider("SGPRs", list(range(96, 8, -8))),
        }
        self._verdict = widgets.HTML()
        self._image = widgets.Image(format="png", layout={"max_width": "100%"})
        panel = widgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        children = [panel, self._verdict, self._image, SliderNames()]
        super().__init__(children, layout={"max_width": "830px"})
        self._worker = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None
        self._show(*attempt(self.fn, {}, **self._options))
        for control in self.controls.values():
            control.observe(self._changed, "value")

    @property
    def setting(self) -> Setting:
        return {knob: control.value for knob, control in self.controls.items() if control.value}

    def wait(self) -> None:
        """Until the newest setting has been allocated."""
        if self._job:
            self._job.result()

    def _changed(self, _: object) -> None:
        self._write("Allocating…")
        if self._job:
            self._job.cancel()  # Unless it has begun, and then `_show` drops its answer.
        self._job = self._worker.submit(self._allocate, self.setting, _on_this_thread())

    def _allocate(self, setting: Setting, call: Callable[[Callable[[], None]], object]) -> None:
        try:
            call(partial(self._show, *attempt(self.fn, setting, **self._options)))
        except Exception as error:  # A learner's own policy can raise anything.
            call(partial(self._show, Trial(setting, None, None, repr(error)), None))

    def _show(self, trial: Trial, result: Result | None) -> None:
        if trial.setting != self.setting:
            return
        self.trial = trial
        self._image.layout.visibility = "visible" if result else "hidden"
        if result:
            self._picture = plots.pressure(result, self._file)
            self._image.value = self._picture.png()
        self._write(self.sentence())

    def _write(self, text: str) -> None:
        style = "line-height:1.5;min-height:3em;margin-top:6px"
        self._verdict.value = f'<div style="{style}">{escape(text)}</div>'

    def sentence(self) -> str:
        trial = self.trial
        if not (got := trial.figures):
            return f"No allocation: {trial.refusal}"
        return (
            f"{count(got.waves, 'wave')} per SIMD with {got.vgprs} VGPRs; {got.spills} stores and "
            f"reloads, {got.spills_in_loops} in loops; {count(got.copies, 'copy', 'copies')}. "
            f"The budget is {trial.budget}."
        )

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = self._picture._repr_mimebundle_() if self.trial.figures else ({}, {})
        text = {"text/plain": self.sentence()}
        return super()._repr_mimebundle_(**options) | data | text, metadata


def _on_this_thread() -> Callable[[Callable[[], None]], object]:
    """matplotlib's style is global, so drawing goes back to the kernel's own event loop."""
    try:
        return asyncio.get_running_loop().call_soon_threadsafe
    except RuntimeError:
        return lambda action: action()
