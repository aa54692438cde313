"""Interference as region splitting sees it: block by block, for one register after another."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.matrix import Matrix
from amdgpu_ra.regalloc.memo import Memo
from amdgpu_ra.target.registers import PhysReg

Extent = tuple[Slot, Slot]
"""Where the interference that touches a block first starts and last ends."""


class Footprint(NamedTuple):
    """Three sets of blocks, each as an integer with a bit for each block."""

    somewhere: int
    at_entry: int
    at_exit: int
    """Taken past the last place where a copy could go."""

    def within(self, blocks: int) -> "Footprint":
        return Footprint(self.somewhere & blocks, self.at_entry & blocks, self.at_exit & blocks)


NOWHERE = Footprint(0, 0, 0)


class BlockInterference:
    def __init__(self, editor: Editor, matrix: Matrix) -> None:
        self._editor, self._slots, self._matrix = editor, editor.slots, matrix
        self.last_split_point: Memo[int, Slot] = Memo(
            lambda block: self._slots.first_terminator(block).base
        )
        self._footprints: dict[int, tuple[int, Footprint]] = {}

    def footprint(self, register: PhysReg) -> Footprint:
        """The blocks in which `register` is taken."""
        prints = [self._of_row(row) for row in self._matrix.row_numbers(register)]
        if self._editor.calls or self._matrix.is_named(register):
            prints.append(
                self._of_spans(self._fixed(register, self._slots.start(0), self._slots.last.base))
            )
        if len(prints) == 1:
            return prints[0]
        somewhere = at_entry = at_exit = 0
        for each in prints:
            somewhere, at_entry, at_exit = (
                somewhere | each[0],
                at_entry | each[1],
                at_exit | each[2],
            )
        return Footprint(somewhere, at_entry, at_exit)

    def _of_row(self, number: int) -> Footprint:
        row = self._matrix.rows[number]
        changes, footprint = self._footprints.get(number, (0, NOWHERE))
        if changes != row.changes:
            footprint = self._of_spans(zip(row.starts, row.ends, strict=True))
            self._footprints[number] = row.changes, footprint
        return footprint

    def _of_spans(self, spans: Iterable[Extent]) -> Footprint:
        somewhere = at_entry = at_exit = 0
        for start, end in spans:
            first, last = start.entry.block, end.entry.block - (end[0] & 3 == 0)
            touched = (2 << last) - (1 << first)
            somewhere |= touched
            at_entry |= touched if start[0] & 3 == 0 else touched ^ 1 << first
            at_exit |= touched if end >= self.last_split_point[last] else touched ^ 1 << last
        return Footprint(somewhere, at_entry, at_exit)

    def extent(self, register: PhysReg, block: int) -> Extent | None:
        start, end = self._slots.start(block), self._slots.end(block)
        spans = []
        for number in self._matrix.row_numbers(register):
            row = self._matrix.rows[number]
            found = row.between(start, end)
            if found.start < found.stop:
                spans.append((row.starts[found.start], row.ends[found.stop - 1]))
        if self._editor.calls or self._matrix.is_named(register):
            spans += self._fixed(register, start, end)
        if len(spans) <= 1:
            return spans[0] if spans else None
        return min(spans)[0], max([end for _, end in spans])

    def _fixed(self, register: PhysReg, start: Slot, end: Slot) -> list[Extent]:
        """Where, between two slots, the code names the register or a call overwrites it."""
        calls = self._editor.calls
        within = calls[bisect_left(calls, (start,)) : bisect_left(calls, (end,))]
        spans = [(slot, slot.entry.dead) for slot, kept in within if register.mask & ~kept]
        for row in self._matrix.row_numbers(register):
            fixed = self._matrix.fixed(row)
            at = fixed.first_ending_after(start)
            while at < len(fixed) and fixed[at].start < end:
                spans.append((fixed[at].start, fixed[at].end))
                at += 1
        return spans
