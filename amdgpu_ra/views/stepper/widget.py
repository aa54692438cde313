"""A storyboard as a Jupyter widget."""

import base64
from typing import Any

import anywidget
import traitlets

from amdgpu_ra.views.stepper.storyboard import Storyboard, script, stylesheet


class Stepper(anywidget.AnyWidget):
    """Steps through a storyboard in the browser, so it stays live while a cell runs."""

    _esm = script()
    _css = stylesheet()
    _packed = traitlets.Bytes().tag(sync=True)

    frame = traitlets.Int(0).tag(sync=True)
    """The index in `board.frames` of what is shown. Set it, observe it or link it."""
    follow = traitlets.Unicode("").tag(sync=True)
    """The register that was clicked, such as `%7` or `v3`."""

    def __init__(self, board: Storyboard) -> None:
        self.board = board
        super().__init__(_packed=board.packed(), frame=board.start, follow=board.follow)

    def show(self, board: Storyboard) -> None:
        """Swap in another storyboard, wherever this widget is displayed."""
        self.board = board
        with self.hold_sync():
            self._packed, self.frame, self.follow = board.packed(), board.start, board.follow

    def html(self) -> str:
        """A fragment that steps with no kernel and no network."""
        return self.board.html()

    def __repr__(self) -> str:
        return self.board.summary()

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        return with_still(super()._repr_mimebundle_(**kwargs), repr(self), self.board.png())


def with_still(bundle: Any, summary: str, png: bytes) -> Any:
    """A widget's output, with what a saved notebook keeps of it."""
    data, metadata = bundle or ({}, {})
    return data | {"text/plain": summary, "image/png": base64.b64encode(png).decode()}, metadata
