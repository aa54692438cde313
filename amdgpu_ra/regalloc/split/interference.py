"""Interference as region splitting sees it: block by block, for one register after another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_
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

    def __or__(self, other: Footprint) -> Footprint:
        return Footprint(self[0] | other[0], self[1] | other[1], self[2] | other[2])

    def within(self, blocks: int) -> Footprint:
        return Footprint(self.somewhere & blocks, self.at_entry & blocks, self.at_exit & blocks)


NOWHERE = Footprint(0, 0, 0)


class BlockInterference:
    def __init__(self, editor: Editor, matrix: Matrix) -> None:
        self._editor, self._slots, self._matrix = editor, editor.slots, matrix
        self.last_split_point: Memo[int, Slot] = Memo(
            lambda block: self._slots.first_terminator(block).base
        )
        self._footprints: dict[int, Footprint] = defaultdict(lambda: NOWHERE)
        self._fixed_prints: dict[tuple[PhysReg, int], Footprint] = {}

    def footprint(self, register: PhysReg) -> Footprint:
        """The blocks in which `register` is taken."""
        prints = [*map(self._of_row, self._matrix.row_numbers(register))]
        if self._editor.calls or self._matrix.is_named(register):
            everywhere = self._slots.start(0), self._slots.last.base
            key = register, self._matrix.fixed_version
            if key not in self._fixed_prints:
                self._fixed_prints[key] = self._of_spans(self._fixed(register, *everywhere))
            prints.append(self._fixed_prints[key])
        return reduce(or_, prints)

    def _of_row(self, number: int) -> Footprint:
        """Look again at just the blocks in which the row has changed."""
        row = self._matrix.rows[number]
        if row.changes:
            changed = (each for each in row.changes if each.main)
            stale = sorted((each.start.entry.block, each.end.entry.block) for each in changed)
            row.changes.clear()
            done = -1
            for first, last in stale:
                first, last = max(first, done + 1), min(last, len(self._slots.starts) - 2)
                if first <= last:
                    self._update(number, first, last)
                    done = last
        return self._footprints[number]

    def _update(self, number: int, first: int, last: int) -> None:
        row, blocks = self._matrix.rows[number], (2 << last) - (1 << first)
        found = row.between(self._slots.start(first), self._slots.end(last))
        new = self._of_spans(zip(row.starts[found], row.ends[found], strict=True)).within(blocks)
        self._footprints[number] = new | self._footprints[number].within(~blocks)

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
