"""The queue as it fills and drains."""

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.events import Queued
from amdgpu_ra.regalloc.policies import Stage, priority
from amdgpu_ra.search.events import PLANNED
from amdgpu_ra.views.stepper.panes import FOREVER, Row, Table
from amdgpu_ra.views.words import figure

_STAGES = {stage: stage.name.lower() for stage in Stage}


class Queue:
    """`ranked` says whether the ranges differ in their class's rank, which is then shown."""

    def __init__(self, ranked: bool) -> None:
        self._ranked = ranked
        self.pane = Table("Queue", ("range", "stage", "priority"), [], limit=24, width=3)
        self.latest: dict[VirtReg, Queued] = {}
        self._waiting: dict[VirtReg, tuple[Queued, int]] = {}
        self._rows: list[tuple[float, int, int, Row]] = []

    def add(self, event: Queued, now: int) -> None:
        reg = event.waiting.reg
        self.remove(reg, now)
        self._waiting[reg] = event, now
        self.latest[reg] = event

    def remove(self, reg: VirtReg, now: int) -> None:
        if reg in self._waiting:
            event, since = self._waiting.pop(reg)
            cells = str(reg), _STAGES[event.waiting.stage], _brief(event, self._ranked)
            self._rows.append((-event.priority, reg.number, since, Row(cells, "", since, now)))

    def finish(self) -> None:
        for reg in list(self._waiting):
            self.remove(reg, FOREVER)
        self.pane.rows = [row for *_, row in sorted(self._rows)]


def _brief(event: Queued, ranked: bool) -> str:
    """LLVM packs four rules into one number. Any other policy's number is shown as it is."""
    waiting = event.waiting
    if event.priority != priority(waiting):
        return _own_priority(event.priority)
    if waiting.stage is Stage.SPLIT:
        return f"last {waiting.size}"
    hint = "hint " if waiting.has_preference else ""
    rank = f" c{waiting.reg_class.priority}" if ranked else ""
    if waiting.is_local:
        return f"{hint}local{rank} {waiting.distance_to_end}"
    return f"{hint}global{rank} {waiting.size}"


def _own_priority(number: float) -> str:
    place = PLANNED - number
    return (
        f"plan #{place + 1}" if isinstance(place, int) and 0 <= place < 1 << 20 else figure(number)
    )


def priority_words(event: Queued) -> str:
    waiting = event.waiting
    if event.priority != priority(waiting):
        return f"priority: {_own_priority(event.priority)}"
    if waiting.stage is Stage.SPLIT:
        return f"deferred, length {waiting.size}"
    hint, rank = "hinted, " * waiting.has_preference, f"class rank {waiting.reg_class.priority}"
    if waiting.is_local:
        return f"{hint}local, {rank}, {waiting.distance_to_end} from the end"
    return f"{hint}global, {rank}, length {waiting.size}"
