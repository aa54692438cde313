"""The interference matrix: for each piece of each physical register, what is live in it and when.

The register map answers "where is %7?". The matrix answers "is v3 free from here to there?".
They are kept apart, as in LLVM, and `Allocation.assign` is what keeps them in step.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf

from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.events import Blocker, Fixed
from amdgpu_ra.regalloc.memo import Memo
from amdgpu_ra.target.registers import HIGH_HALVES, PhysReg, units_of

Spans = list[tuple[Slot, Slot]]
Cells = list[tuple[int, Spans]]
"""An interval cut along the matrix's rows: each row's offset, with what lies in it."""


class Row:
    """The segments assigned to one dword or half, sorted. They never overlap."""

    __slots__ = ("changes", "ends", "owners", "starts")

    def __init__(self) -> None:
        self.starts: list[Slot] = []
        self.ends: list[Slot] = []
        self.owners: list[VirtReg] = []
        self.changes: list[LiveInterval] = []
        """What has come or gone since `BlockInterference` last looked."""

    def between(self, start: Slot, end: Slot) -> slice:
        """The segments that overlap a stretch."""
        first = bisect_right(self.ends, start)
        return slice(first, bisect_left(self.starts, end, first))


class Matrix:
    def __init__(self, liveness: Liveness) -> None:
        self._live = liveness
        self.rows: dict[int, Row] = defaultdict(Row)
        named = {reg for refs in (liveness.writers, liveness.readers) for reg in refs}
        named.update(reg for reg, _ in liveness.fn.blocks[0].live_ins)
        self._named = [reg for reg in named if isinstance(reg, PhysReg) and reg.file != "special"]
        self._named_units = units_of(self._named)
        masks = {lanes for each in liveness.intervals.values() for lanes in each.parts}
        masks.update(reg.lanes for reg in self._named)
        has_halves = any((lanes ^ lanes >> 1) & HIGH_HALVES for lanes in masks)
        self.grain = 1 if has_halves else 2
        """Units to a row. A function without 16-bit values needs only a row for each dword."""
        self._fixed: dict[int, LiveRange] = {}
        self.fixed_version = 0
        self._cells: dict[LiveInterval, Cells] = {}
        self.row_numbers = Memo(self._rows_of).__getitem__
        """The rows that a register lies in."""

    def add(self, interval: LiveInterval, register: PhysReg) -> None:
        for offset, part in self.cells(interval):
            row = self.rows[register.unit // self.grain + offset]
            row.changes.append(interval)
            for start, end in part:
                at = bisect_right(row.ends, start)
                row.starts.insert(at, start)
                row.ends.insert(at, end)
                row.owners.insert(at, interval.reg)

    def remove(self, interval: LiveInterval, register: PhysReg) -> None:
        for offset, part in self.cells(interval):
            row = self.rows[register.unit // self.grain + offset]
            row.changes.append(interval)
            for start, end in part:
                at = bisect_right(row.ends, start)
                if at == len(row.ends) or row.owners[at] is not interval.reg:
                    raise LookupError(
                        f"the matrix does not have {interval.reg} in {register.short} "
                        f"over [{start},{end})"
                    )
                del row.starts[at], row.ends[at], row.owners[at]

    def cells(self, interval: LiveInterval) -> Cells:
        found = self._cells.get(interval)
        if found is None:
            units = range(0, interval.reg.lanes.bit_length(), self.grain)
            parts = [(lanes, part.spans()) for lanes, part in interval.parts.items()]
            found = self._cells[interval] = [
                (unit // self.grain, part)
                for unit in units
                for lanes, part in parts
                if lanes >> unit & 1
            ]
        return found

    def _rows_of(self, register: PhysReg) -> range:
        first = register.unit // self.grain
        return range(first, first + max(register.units // self.grain, 1))

    def is_empty(self, register: PhysReg) -> bool:
        return not any(self.rows[number].ends for number in self.row_numbers(register))

    # Interference from other virtual registers

    def free(
        self, interval: LiveInterval, order: Iterable[PhysReg], blockers: dict[PhysReg, Blocker]
    ) -> Iterator[PhysReg]:
        """The free registers of `order`. What is in the way of the others goes into `blockers`."""
        cells, lost = self.cells(interval), self.lost_to_calls(interval)
        suspect = self.suspects(interval)
        for register in order:
            blocker: Blocker | None = self.occupant(cells, register)
            if blocker is None and register.mask & suspect:
                blocker = self.fixed_blocker(interval, register, lost)
            if blocker is None:
                yield register
            else:
                blockers[register] = blocker

    def is_free(self, interval: LiveInterval, register: PhysReg) -> bool:
        return any(self.free(interval, (register,), {}))

    def occupant(self, cells: Cells, register: PhysReg) -> VirtReg | None:
        """Some range in `register` that overlaps the cells."""
        first = register.unit // self.grain
        for offset, part in cells:
            row = self.rows[first + offset]
            for start, end in part:
                at = bisect_right(row.ends, start)
                if at < len(row.ends) and row.starts[at] < end:
                    return row.owners[at]
        return None

    def occupants(self, interval: LiveInterval, register: PhysReg) -> Iterator[list[VirtReg]]:
        """For each row of `register`, the ranges in it that overlap the interval at all.

        Like LLVM, this takes the main range for every row, so it may name a range that meets
        only a dead lane.
        """
        spans = interval.main.spans()
        return (self.occupants_of_row(spans, inf, row) for row in self.row_numbers(register))

    def occupants_of_row(self, spans: Spans, enough: float, number: int) -> list[VirtReg]:
        """It stops at `enough`, since a long range can meet thousands."""
        row = self.rows[number]
        starts, count = row.starts, len(row.starts)
        found: dict[VirtReg, None] = {}
        for start, end in spans:
            at = bisect_right(row.ends, start)
            while at < count and starts[at] < end:
                found[row.owners[at]] = None
                if len(found) == enough:
                    return [*found]
                at += 1
        return [*found]

    # Interference from the code itself

    def lost_to_calls(self, interval: LiveInterval) -> int:
        """The units that are overwritten by calls while the interval is live."""
        calls, lost = self._live.calls, 0
        for start, end, _ in interval.main if calls else ():
            for _, kept in calls[bisect_left(calls, (start,)) : bisect_left(calls, (end,))]:
                lost |= ~kept
        return lost

    def suspects(self, interval: LiveInterval) -> int:
        """The units in which `fixed_blocker` could find anything."""
        return self.lost_to_calls(interval) | self._named_units

    def is_named(self, register: PhysReg) -> bool:
        return bool(register.mask & self._named_units)

    def fixed(self, row: int) -> LiveRange:
        """Where the code keeps a value of its own in a row, such as an argument."""
        if row not in self._fixed:
            unit = row * self.grain
            named = [reg for reg in self._named if reg.mask >> unit & 1]
            self._fixed[row] = self._live.fixed_range(named, unit) if named else LiveRange()
        return self._fixed[row]

    def fixed_in(self, units: int) -> dict[int, LiveRange]:
        """The fixed ranges that lie in these units, by unit."""
        held = units & self._named_units
        found = (unit for unit in range(held.bit_length()) if held >> unit & 1)
        return {unit: part for unit in found if (part := self.fixed(unit // self.grain))}

    def forget_fixed(self) -> None:
        self._fixed.clear()
        self.fixed_version += 1

    def fixed_blocker(self, interval: LiveInterval, register: PhysReg, lost: int) -> Fixed | None:
        if register.mask & lost:
            return Fixed.CALL
        if not register.mask & self._named_units:
            return None
        for offset, part in self.cells(interval):
            fixed = self.fixed(register.unit // self.grain + offset)
            for start, end in part:
                at = fixed.first_ending_after(start)
                while at < len(fixed) and fixed[at].start < end:
                    # An overlap that starts with a copy between the two is the same value twice.
                    if not _copies(max(start, fixed[at].start).entry, interval.reg, register):
                        return Fixed.OPERAND
                    at += 1
        return None


def _copies(entry: Entry, reg: VirtReg, register: PhysReg) -> bool:
    """Whether this is a copy that would vanish if `reg` were in `register`."""
    pair = entry.instruction.copy_operands() if entry.instruction else None
    return pair is not None and any(
        mine.reg is reg and other.reg is register.sub(mine.sub)
        for mine, other in (pair, pair[::-1])
    )
