"""A storyboard as a Jupyter widget."""

import base64
from typing import Any

import anywidget
import traitlets
lazy from IPython import display

from amdgpu_ra.views.stepper.storyboard import Storyboard, script, stylesheet

MANY_FRAMES = 4000
"""With more than this, the opening frame is sent ahead of the others."""


class Stepper(anywidget.AnyWidget):
    """Steps through a storyboard in the browser, so it stays live while a cell runs."""

    _esm = script()
    _css = stylesheet()
    _opening = traitlets.Bytes().tag(sync=True)
    _packed = traitlets.Bytes().tag(sync=True)

    frame = traitlets.Int(0).tag(sync=True)
    """The index in `board.frames` of what is shown. Set it, observe it or link it."""
    follow = traitlets.Unicode("").tag(sync=True)
    """The register that was clicked, such as `%7` or `v3`."""

    def __init__(self, board: Storyboard) -> None:
        self.board = board
        is_large = board.now > MANY_FRAMES
        data = {"_opening": board.packed(board.start)} if is_large else {"_packed": board.packed()}
        super().__init__(frame=board.start, follow=board.follow, **data)
        self.on_msg(lambda *_: self._send_the_rest())  # Inside another widget, it has to ask.

    def _send_the_rest(self) -> None:
        if not self._packed:
            self._packed = self.board.packed()

    def _ipython_display_(self) -> None:
        """The browser draws the opening frame while the others are packed, in the same cell."""
        if self._packed:
            raise NotImplementedError  # IPython goes on to `_repr_mimebundle_`.
        show: Any = display.display
        data, metadata = self._repr_mimebundle_()
        show(data, metadata=metadata, raw=True)
        self._send_the_rest()

    def show(self, board: Storyboard) -> None:
        """Swap in another storyboard, wherever this widget is displayed."""
        self.board = board
        with self.hold_sync():
            self._opening, self._packed = b"", board.packed()
            self.frame, self.follow = board.start, board.follow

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
