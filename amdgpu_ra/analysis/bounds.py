"""Lower bounds on the vector registers, VGPRs and AGPRs together, that a function needs.

They hold for any allocation that keeps the order of the instructions and gives each live value a
register of its own. It may split ranges as it likes, but may neither spill nor rematerialise.
"""

from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_ra.analysis.intervals import LiveRange
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.points import Points
from amdgpu_ra.analysis.pressure import dwords
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import DEAD, IMPLICIT, UNDEF
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.occupancy import divide_up
from amdgpu_ra.target.registers import PhysReg

VECTOR = ("vgpr", "agpr", "av")
_EVEN_DWORDS = int("0011" * 16, 2)


class Bounds(NamedTuple):
    """Four reasons why fewer registers will not do. Two assume that tuples keep their shape."""

    pressure: int
    """The most dwords that are live at once. Two 16-bit values count as one."""
    alignment: int
    """What it takes to give the lanes of aligned tuples enough even and odd registers."""
    width: int
    """The widest tuple, as far as its last lane that is ever live, whatever holes it has."""
    named: int
    """Up to the highest VGPR that the code itself names."""

    @property
    def registers(self) -> int:
        """What no copying can get below."""
        return max(self.pressure, self.named)

    @property
    def with_whole_tuples(self) -> int:
        """The bound if the lanes of a tuple always stay side by side, as they do in greedy."""
        return max(self)


def lower_bounds(fn: Function) -> Bounds:
    liveness = Liveness(fn)
    points = Points(liveness.slots)
    parts = list(live_parts(liveness, VECTOR))
    halves = points.totals((live, lanes.bit_count()) for _, lanes, live in parts)
    width = max((divide_up(lanes.bit_length(), 2) for _, lanes, _ in parts), default=0)
    alignment = _by_alignment(points, parts, files=2 if fn.budget.agprs else 1)
    return Bounds(divide_up(max(halves), 2), alignment, width, _named(fn))


def live_parts(
    liveness: Liveness, kinds: tuple[str, ...]
) -> Iterator[tuple[RegClass, int, LiveRange]]:
    """Each subrange of each register of these kinds, with its class and lanes."""
    for reg, interval in liveness.intervals.items():
        reg_class = liveness.fn.classes[reg]
        if reg_class.kind in kinds and liveness.is_used(reg):
            for lanes, live in interval.parts.items():
                yield reg_class, lanes, live


def _by_alignment(points: Points, parts: list[tuple[RegClass, int, LiveRange]], files: int) -> int:
    """A tuple that starts at an even register has its even lanes in even ones, and odd in odd."""
    aligned = [(lanes, live) for reg_class, lanes, live in parts if "align2" in reg_class.name]
    even = max(points.totals((live, dwords(lanes & _EVEN_DWORDS)) for lanes, live in aligned))
    odd = max(points.totals((live, dwords(lanes & ~_EVEN_DWORDS)) for lanes, live in aligned))
    # The third even register is v4, the fifth of its file. The third odd one is v5, the sixth.
    return max(2 * even - files, 2 * odd)


def _named(fn: Function) -> int:
    """Leaves out what may vanish with a needless copy, or be only mentioned by a call."""
    highest = 0
    for instruction in fn.instructions():
        if instruction.opcode.is_debug:
            continue
        if any(each.flags & (DEAD | UNDEF) for each in instruction.regs):
            continue
        for operand in instruction.regs:
            reg = operand.reg
            if isinstance(reg, PhysReg) and reg.file == "vgpr" and not operand.flags & IMPLICIT:
                highest = max(highest, reg.index + reg.width)
    return highest
