"""A split by hand: some rows get a piece of their own, with a copy in and a copy out."""

from collections.abc import Sequence

from amdgpu_ra.analysis.slots import Entry, slot_before
from amdgpu_ra.course.game.rules import IllegalMoveError
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.split.prologue import after_prologue
from amdgpu_ra.regalloc.split.splitter import Splitter
from amdgpu_ra.regalloc.split.uses import Uses


class Cut:
    """Rows `first` to `last` of a range. Making one checks it, and changes nothing yet.

    The copies for a whole loop go outside it: at the end of the block above, and at the top of
    the block below.
    """

    def __init__(
        self, allocation: Allocation, rows: Sequence[Entry], reg: VirtReg, first: int, last: int
    ) -> None:
        if not 0 <= first <= last < len(rows):
            raise IllegalMoveError(
                f"A split takes a first row and then a last, from 0 to {len(rows) - 1}."
            )
        self._allocation, self._reg = allocation, reg
        self._main, self._slots = allocation.intervals[reg].main, allocation.editor.slots
        self._refusal = f"Rows {first} to {last} cannot be cut out of {reg}"
        top, self._last = rows[first], rows[last]
        self._first = min(top, self._slots.first_terminator(top.block), key=lambda e: e.number)

        cfg, below = allocation.editor.cfg, self._last.block + 1
        at_branch = self._last.code.opcode.is_terminator
        is_top = self._slots.preceding(top) is self._slots.starts[top.block]
        latches = range(top.block, self._last.block + at_branch)
        loops = any(top.block in cfg.successors[block] for block in latches)
        self._from_above = is_top and loops and top.block > 0
        self._into_below = at_branch and below < len(self._slots.starts) - 1

        self._require_no_side_door()
        self._require_a_copy()

    def _require_no_side_door(self) -> None:
        """Along each edge, the value must be in one piece at both ends."""
        first = self._first.block - self._from_above
        last = self._last.block + self._into_below
        cfg = self._allocation.editor.cfg
        for block in range(len(self._slots.starts) - 1):
            for successor in cfg.successors[block]:
                leaves, arrives = first <= block < last, first < successor <= last
                if leaves != arrives and self._main.segment_at(self._slots.start(successor)):
                    raise IllegalMoveError(
                        f"{self._refusal}: the edge from bb.{block} to bb.{successor} "
                        f"{'leaves' if leaves else 'enters'} them without passing a copy. "
                        "Stay inside one block, or take in the whole loop or branch."
                    )

    def _require_a_copy(self) -> None:
        slots, first, last = self._slots, self._first, self._last
        way_in = slot_before(slots.start(first.block)) if self._from_above else first.base
        way_out = slots.end(last.block) if last.code.opcode.is_terminator else last.dead
        enters, leaves = self._main.segment_at(way_in), self._main.segment_at(way_out)
        if not enters and not leaves:
            raise IllegalMoveError(f"{self._refusal}: they hold all of it, or none of it.")
        places = [(first.block, first)] if enters and not self._from_above else []
        places += [(last.block, slots.following(last))] if leaves else []
        for block, before in places:
            if before.number < after_prologue(self._allocation.editor, block, self._reg).number:
                raise IllegalMoveError(
                    f"{self._refusal}: a copy would run before bb.{block} has restored EXEC, "
                    "and miss some lanes."
                )

    def make(self) -> None:
        splitter = Splitter(Uses(self._allocation, self._reg), "local")
        piece, first, last = splitter.open(), self._first, self._last
        if self._from_above:
            splitter.enter_at_end(piece, first.block - 1)
            start = self._slots.start(first.block)
        else:
            start = splitter.enter_before(piece, first.base)
        if last.code.opcode.is_terminator:
            splitter.use(piece, start, self._slots.end(last.block))
        else:
            splitter.use(piece, start, splitter.leave_after(last.base))
        if self._into_below:
            splitter.leave_at_top(piece, last.block + 1)
        splitter.finish()
