"""One pass's share of a result, and the code on either side of it."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.result import Result
from amdgpu_ra.trace import PassStarted, Trace, replay
from amdgpu_ra.views.rows import brief
from amdgpu_ra.views.stepper.panes import Line, Listing, Shown


@dataclass(frozen=True, eq=False)
class Work:
    name: str
    result: Result
    earlier: Trace
    """All that happened before the pass began."""
    events: Trace

    @cached_property
    def before(self) -> Function:
        return replay(self.result.before, self.earlier)

    @cached_property
    def after(self) -> Function:
        return replay(self.before, self.events)


def work_of(result: Result, names: Container[str]) -> Iterator[Work]:
    trace = result.trace
    starts = [at for at, event in enumerate(trace) if isinstance(event, PassStarted)]
    for first, stop in pairwise([*starts, len(trace)]):
        started = trace[first]
        if isinstance(started, PassStarted) and started.name in names:
            yield Work(started.name, result, Trace(trace[:first]), Trace(trace[first + 1 : stop]))


class Page:
    """A function as a listing, with its rows numbered and its debug instructions left in."""

    def __init__(self, title: str, fn: Function, width: int = 12, classes: bool = False) -> None:
        lines: list[Line] = []
        self._keys: dict[int, list[int]] = {}
        self.rows: dict[int, str] = {}
        """Each instruction's row, by id."""
        row = 0
        for block in fn.blocks:
            lines.append(Line(f"{block}:", len(lines)))
            for code in block.instructions:
                label = self.rows[code.id] = "" if code.opcode.is_debug else str(row)
                row += bool(label)
                for at, text in enumerate(brief(code, fn if classes else None).split("\n")):
                    self._keys.setdefault(code.id, []).append(len(lines))
                    lines.append(Line(f"  {text}", len(lines), label if at == 0 else ""))
        self.pane = Listing(title, lines, width=width)

    def marked(self, **styled: Iterable[Instruction]) -> Shown:
        """Such as `marked(chosen=loads, focus=[load])`. It scrolls to the last that are named."""
        marks: dict[int, str] = {}
        at = None
        for style, instructions in styled.items():
            keys = [key for each in instructions for key in self._keys.get(each.id, ())]
            marks |= dict.fromkeys(keys, style)
            at = min(keys, default=at)
        return self.pane.marked(marks, at)
