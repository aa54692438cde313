"""What each cell holds as a function runs, block by block.

A *cell* is a 16-bit unit of a register or of a spill slot. A vector cell can also be seen lane by
lane, which is how it holds spilled SGPRs.
"""

from collections.abc import Hashable, Iterable, Sequence

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import RegOperand
from amdgpu_ra.target.classes import VECTOR_KINDS
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.verify.checker.graph import CALLER, predecessors_of
from amdgpu_ra.verify.checker.values import UNDEFINED, Initial, Join, Nothing, Value, settled

Cell = Hashable
"""A physical unit's number, or a pair of a virtual register or slot and an offset."""

_OVERWRITTEN = Nothing("no spilled SGPR, for an ordinary vector write has overwritten its lane")


def cells_of(operand: RegOperand) -> Sequence[Cell]:
    reg, sub = operand.reg, operand.sub
    first, count = (sub.offset, sub.units) if sub else (0, reg.lanes.bit_count())
    if isinstance(reg, PhysReg):
        return range(reg.unit + first, reg.unit + first + count)
    return [(reg, unit) for unit in range(first, first + count)]


def is_vector(fn: Function, operand: RegOperand) -> bool:
    return fn.kind_of(operand.reg) in VECTOR_KINDS


class BlockCells:
    """The cells as one block has left them so far. The rest are as it found them."""

    def __init__(self, order: int) -> None:
        self.order = order
        self.held: dict[Cell, Value] = {}
        self.arrivals: dict[tuple[Cell, int | None], Join] = {}
        self._lanes: dict[Cell, dict[int, Value]] = {}
        self._wiped: set[Cell] = set()

    def arriving(self, cell: Cell, lane: int | None = None) -> Join:
        found = self.arrivals.get((cell, lane))
        if found is None:
            found = self.arrivals[cell, lane] = Join(self.order)
        return found

    def written(self, cell: Cell, lane: int | None) -> Value | None:
        if lane is None:
            return self.held.get(cell)
        found = self._lanes.get(cell, {}).get(lane)
        return found or (_OVERWRITTEN if cell in self._wiped else None)

    def read(self, cells: Iterable[Cell], lane: int | None = None) -> list[Value]:
        if lane is None:
            held = self.held
            return [held.get(cell) or self.arriving(cell) for cell in cells]
        return [self.written(cell, lane) or self.arriving(cell, lane) for cell in cells]

    def write(self, cells: Sequence[Cell], values: Iterable[Value]) -> None:
        self.held.update(zip(cells, values, strict=False))
        self._wiped.update(cells)
        for cell in cells if self._lanes else ():
            self._lanes.pop(cell, None)

    def write_lane(self, cells: Sequence[Cell], lane: int, values: Iterable[Value]) -> None:
        for cell, value in zip(cells, values, strict=False):
            self._lanes.setdefault(cell, {})[lane] = value


def connect(fn: Function, blocks: dict[int, BlockCells]) -> None:
    """Find out what arrives at the top of each block, for the cells that were asked for."""
    predecessors = predecessors_of(fn, blocks)
    waiting = [(index, key) for index, block in blocks.items() for key in block.arrivals]
    while waiting:
        index, key = waiting.pop()
        sources, (cell, lane) = blocks[index].arrivals[key].sources, key
        for source in predecessors[index]:
            if source == CALLER:
                sources[source] = (
                    Initial(cell) if isinstance(cell, int) and lane is None else UNDEFINED
                )
                continue
            earlier = blocks[source]
            value = earlier.written(cell, lane) or earlier.arrivals.get(key)
            if value is None:
                value = earlier.arriving(cell, lane)
                waiting.append((source, key))
            sources[source] = value
    _drop_idle_joins([join for block in blocks.values() for join in block.arrivals.values()])


def _drop_idle_joins(joins: list[Join]) -> None:
    while True:
        for join in joins:
            values = set(map(settled, join.sources.values()))
            values.discard(join)
            if len(values) == 1:
                join.same_as = values.pop()
        left = [join for join in joins if join.same_as is None]
        if len(left) == len(joins):
            return
        joins = left
