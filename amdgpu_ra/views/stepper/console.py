"""A widget for games: the last frame of a storyboard, under controls that Python answers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import anywidget
import traitlets

from amdgpu_ra.views.stepper.storyboard import Storyboard, script, stylesheet
from amdgpu_ra.views.stepper.widget import with_still
lazy from amdgpu_ra.views.stepper.picture import picture


class Button(NamedTuple):
    name: str
    """What Python hears when it is pressed."""
    text: str
    label: str
    key: str = ""
    style: str = ""
    pressed: bool | None = None
    enabled: bool = True


class Menu(NamedTuple):
    name: str
    label: str
    options: Sequence[str]
    chosen: int


class Group(NamedTuple):
    label: str
    controls: Sequence[Button | Menu]


class Screen(NamedTuple):
    board: Storyboard
    task: str
    groups: Sequence[Group]
    hint: Group | None
    """Its words and controls stay folded until they are asked for."""
    help: str


class Console(anywidget.AnyWidget):
    """`press` gets a control's name and value, an arrow or digit key, or `pick` and a register."""

    _esm = script("console")
    _css = stylesheet()
    _screen = traitlets.Dict().tag(sync=True)

    def __init__(self, press: Callable[[str, str], None]) -> None:
        super().__init__()
        self.on_msg(lambda _, message, buffers: press(*map(str, message["press"])))

    def show(self, screen: Screen) -> None:
        self.screen = screen
        self._screen = {
            "board": screen.board.data(),
            "task": screen.task,
            "groups": [*map(_group, screen.groups)],
            "hint": screen.hint and _group(screen.hint),
            "help": screen.help,
        }

    def bundle(self, summary: str, **kwargs: Any) -> Any:
        """For a notebook: the widget, with a summary and a still for where it cannot run."""
        board = self.screen.board
        still = picture(board, board.now - 1, "run this cell to play", self.screen.task)
        return with_still(super()._repr_mimebundle_(**kwargs), summary, still)


def _group(group: Group) -> dict[str, object]:
    return {"label": group.label, "controls": [each._asdict() for each in group.controls]}
