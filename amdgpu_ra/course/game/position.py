"""A function in the middle of one allocator run, and the four moves that can be made on it."""

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.course.game import rules
from amdgpu_ra.course.game.cut import Cut
from amdgpu_ra.course.game.rules import IllegalMoveError
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.passes.job import PASSES, Job
from amdgpu_ra.pipeline import ALLOCATE, result_of
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.greedy import seed_queue
from amdgpu_ra.regalloc.policies import Policies, Stage
from amdgpu_ra.regalloc.spill.events import Spilled
from amdgpu_ra.regalloc.spill.hoisting import hoist_stores
from amdgpu_ra.regalloc.spill.spiller import spill
from amdgpu_ra.regalloc.split.events import Split
from amdgpu_ra.regalloc.turn import Turn
from amdgpu_ra.result import Result
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views.sentences import spill_code
from amdgpu_ra.views.words import count, listed, often

FORMS = {
    "assign": "assign %a v0",
    "evict": "evict %a",
    "split": "split %a 3 5",
    "spill": "spill %a",
    "fill": "fill",
}


class Position:
    """The player takes the place of greedy's run for `file`. Every other pass runs as usual."""

    def __init__(self, fn: Function, file: str) -> None:
        self.fn, self.job = fn, Job(Editor(fn), Policies())
        turn = ALLOCATE.index(f"greedy<{file}>")
        self._later_passes = ALLOCATE[turn + 1 :]
        for name in ALLOCATE[:turn]:
            PASSES[name](self.job)
        self.allocation = self.job.start_run(file)
        self.editor = self.allocation.editor
        if not seed_queue(self.allocation):
            raise Error(f"{fn.name} has no virtual {file.upper()}s, so there is nothing to play.")
        self.log: list[tuple[str, int]] = [("", len(self.editor.trace))]
        """For the start and for each move: what happened, and the length of the trace after it."""

    @property
    def rows(self) -> list[Entry]:
        return [entry for entry in self.editor.slots if entry.instruction]

    @property
    def ranges(self) -> list[VirtReg]:
        """All that need a register, in the order that they start."""
        allocation = self.allocation
        found = [r for r in allocation.weights if allocation.owns(r) and self.editor.is_used(r)]
        return sorted(found, key=self._start)

    def _start(self, reg: VirtReg) -> tuple[int, int]:
        interval = self.allocation.intervals[reg]
        return interval.start.number if interval.main else 0, reg.number

    @property
    def waiting(self) -> list[VirtReg]:
        return [reg for reg in self.ranges if reg not in self.allocation.register_map]

    def play(self, move: str) -> None:
        """Make a move that is written like one of `FORMS`. An illegal one changes nothing."""
        match move.split():
            case ["assign", name, register]:
                words = self._assign(self._range(name), register)
            case ["evict", name]:
                words = self._evict(self._range(name))
            case ["split", name, first, last] if first.isdecimal() and last.isdecimal():
                words = self._split(self._range(name), int(first), int(last))
            case ["spill", name]:
                words = self._spill(self._range(name))
            case ["fill"]:
                words = self._fill()
            case _:
                forms = ", ".join(map(repr, FORMS.values()))
                raise IllegalMoveError(f"{move!r} is not a move. Moves look like {forms}.")
        self.log.append((words, len(self.editor.trace)))

    def finish(self) -> Result:
        """Tidy the spill code as greedy does, and run the remaining passes. No move may follow."""
        hoist_stores(self.allocation)
        for name in self._later_passes:
            PASSES[name](self.job)
        return result_of(self.job, self.fn)

    def _range(self, name: str) -> VirtReg:
        for reg in self.ranges:
            if reg.name == name.removeprefix("%"):
                return reg
        raise IllegalMoveError(f"{name} is not in play. The ranges are {listed(self.ranges, 40)}.")

    def _assign(self, reg: VirtReg, name: str) -> str:
        register = rules.register_for(self.allocation, reg, name)
        if obstacle := rules.obstacle(self.allocation, self.rows, reg, register):
            raise IllegalMoveError(f"{reg} cannot have {register.short}: {obstacle}.")
        hints = self.allocation.order(reg).hints
        old = self._release(reg)
        self.allocation.assign(reg, register)
        words = f"{reg} moves from {old.short} to" if old else f"{reg} takes"
        if register in hints:
            return f"{words} {register.short}, which is a hint, so a copy vanishes."
        if hints:
            return f"{words} {register.short}. Its hint is {hints[0].short}, so a copy stays."
        return f"{words} {register.short}."

    def _evict(self, reg: VirtReg) -> str:
        if (register := self._release(reg)) is None:
            raise IllegalMoveError(f"{reg} is in no register, so it cannot be evicted.")
        return f"{reg} is evicted from {register.short}, and waits again."

    def _split(self, reg: VirtReg, first: int, last: int) -> str:
        cut = Cut(self.allocation, self.rows, reg, first, last)
        self._release(reg)
        cut.make()
        split = self.editor.trace.of(Split)[-1]
        pieces = listed(sorted(split.pieces, key=self._start))
        joints = count(len(split.copies), "new instruction")
        return f"{reg} is split into {pieces}, with {joints}, executed {often(split.cost)}."

    def _spill(self, reg: VirtReg) -> str:
        allocation, trace = self.allocation, self.editor.trace
        if allocation.stage(reg) is Stage.DONE or not allocation.is_spillable(reg):
            raise IllegalMoveError(
                f"{reg} cannot be spilled: it is so short that its store and reload would need "
                "a register for just as long. Make room by moving another range."
            )
        self._release(reg)
        before, turn = len(trace), Turn()
        spill(allocation, reg, turn)
        left = f" That leaves {listed(turn.requeue)} to place." if turn.requeue else ""
        return f"{reg} is {spill_code(trace.of(Spilled)[-1], trace[before:])}.{left}"

    def _fill(self) -> str:
        """First fit, in program order."""
        allocation, placed = self.allocation, []
        for reg in self.waiting:
            if register := next(iter(self.free_for(reg)), None):
                allocation.assign(reg, register)
                placed.append(f"{reg} in {register.short}")
        if not placed:
            raise IllegalMoveError("No waiting range has a free register.")
        stuck = f" Nothing is free for {listed(self.waiting)}." if self.waiting else ""
        return f"First fit puts {listed(placed, 6)}.{stuck}"

    def free_for(self, reg: VirtReg) -> list[PhysReg]:
        """Hints first."""
        allocation = self.allocation
        order = allocation.order(reg).registers
        return list(allocation.matrix.free(allocation.intervals[reg], order, {}))

    def _release(self, reg: VirtReg) -> PhysReg | None:
        return self.allocation.unassign(reg) if reg in self.allocation.register_map else None
