"""Interference as local splitting sees it: gap by gap, between the uses of one range."""

from bisect import bisect_left, bisect_right
from math import inf

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.regalloc.split.uses import Uses
from amdgpu_ra.target.registers import PhysReg


class GapWeights:
    """For each gap between two uses of a range, the heaviest thing that holds a register then."""

    def __init__(self, uses: Uses) -> None:
        self._matrix, self._weights = uses.allocation.matrix, uses.allocation.weights
        self._start, self._end = uses.blocks[0].first, uses.blocks[0].last
        self._uses = [slot.entry for slot in uses.slots[1:]]
        self._rows: dict[int, list[float]] = {}
        self._lost = self._matrix.lost_to_calls(uses.interval)
        calls, first, last = uses.editor.calls, uses.slots[0].entry.reg, self._uses[-1].base
        within = calls[bisect_left(calls, (first,)) : bisect_left(calls, (last,))]
        self._calls = self._immovable([(at, at.entry.dead) for at, _ in within])

    def of(self, register: PhysReg) -> tuple[float, ...]:
        layers = [
            self._rows.get(at) or self._of_row(at) for at in self._matrix.row_numbers(register)
        ]
        if register.mask & self._lost:
            layers.append(self._calls)
        return tuple(map(max, *layers, strict=True) if len(layers) > 1 else layers[0])

    def _of_row(self, number: int) -> list[float]:
        row = self._matrix.rows[number]
        found = row.between(self._start, self._end)
        weights = [*map(self._weights.__getitem__, row.owners[found])]
        gaps = self._cover(row.starts[found], row.ends[found], weights)
        fixed = self._matrix.fixed(number)
        spans = [(start, end) for start, end, _ in fixed if self._start < end and start < self._end]
        if spans:
            gaps = list(map(max, gaps, self._immovable(spans), strict=True))
        self._rows[number] = gaps
        return gaps

    def _immovable(self, spans: list[tuple[Slot, Slot]]) -> list[float]:
        starts, ends = [start for start, _ in spans], [end for _, end in spans]
        return self._cover(starts, ends, [inf] * len(spans))

    def _cover(self, starts: list[Slot], ends: list[Slot], weights: list[float]) -> list[float]:
        """A span that lasts into a use counts in the gaps on both sides of it.

        As in LLVM, only the first such span counts in the gap before.
        """
        if not weights:
            return [0.0] * len(self._uses)
        gaps, first = [], 0
        for use in self._uses:
            last = bisect_right(ends, use.base, first)
            stop = last + (last < len(starts) and starts[last] <= use.dead)
            gaps.append(max(weights[first:stop]) if first < stop else 0.0)
            first = last
        return gaps
