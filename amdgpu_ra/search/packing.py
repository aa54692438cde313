"""Packing: places whole live ranges under a cap, many times over, without touching the code.

A *round* takes the ranges in some order and gives each a free register. Those that find none move
up the order for the next round: the squeaky wheel gets the grease.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from random import Random
from typing import NamedTuple

from amdgpu_ra.analysis.points import Points, stretch
from amdgpu_ra.ir.instruction import RegOperand, VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.registers import UNIT_COUNT, PhysReg

MOST_ROUNDS = 100
PATIENCE = 12
"""Rounds without progress before the order is made afresh."""


class Link(NamedTuple):
    """A copy, which vanishes if a range sits `offset` rows after its partner, or after row 0."""

    frequency: int
    partner: Shape | None
    offset: int


@dataclass(slots=True, eq=False)
class Shape:
    """A live range as a piece of a jigsaw. A *place* is the matrix row of its first lane."""

    reg: VirtReg
    cells: list[tuple[int, int]]
    """Each row that it covers, counted from its place, with the mask of when."""
    kind: tuple[RegClass, tuple[PhysReg, ...]]
    """Its class, and the registers of it that the code itself denies to this range."""
    priority: float
    start: int
    stop: int
    area: int
    links: list[Link] = field(default_factory=list)

    @property
    def outline(self) -> int:
        """When any of it is live."""
        return reduce(or_, (mask for _, mask in self.cells))

    @property
    def holes(self) -> int:
        return self.outline.bit_count() * len(self.cells) - self.area


class Packing(NamedTuple):
    registers: dict[VirtReg, PhysReg]
    left_over: list[Shape]

    @property
    def shortfall(self) -> float:
        return sum(each.area**0.5 for each in self.left_over)


ORDERS: tuple[Callable[[Shape], tuple[float, ...]], ...] = (
    lambda shape: (-len(shape.cells), shape.start),
    lambda shape: (-len(shape.cells), -shape.area),
    lambda shape: (-shape.area,),
    lambda shape: (-shape.priority,),
    lambda shape: (len(shape.cells) == 1, shape.start),
    lambda shape: (-len(shape.cells), -shape.stop),
)


class Packer:
    def __init__(self, allocation: Allocation, random: Random) -> None:
        self._allocation, self._random = allocation, random
        self._grain = allocation.matrix.grain
        editor = allocation.editor
        points = Points(editor.slots)
        regs = [reg for reg in allocation.classes if editor.is_used(reg) and allocation.owns(reg)]
        self._named = {
            each: [
                r for r in allocation.class_order(each).registers if allocation.matrix.is_named(r)
            ]
            for each in {allocation.classes[reg] for reg in regs}
        }
        self.shapes = {reg: self._shape(reg, points) for reg in regs}
        for entry in points.entries:
            if entry.instruction and (pair := entry.instruction.copy_operands()):
                self._link(*pair, editor.frequencies[entry.block])
                self._link(*pair[::-1], editor.frequencies[entry.block])
        for shape in self.shapes.values():
            shape.links.sort(key=lambda link: (link.partner is not None, -link.frequency))
        self._order: list[Shape] = []
        self._snug = self._coalesce = False

    def _shape(self, reg: VirtReg, points: Points) -> Shape:
        allocation, matrix = self._allocation, self._allocation.matrix
        interval, reg_class = allocation.intervals[reg], allocation.classes[reg]
        cells = [(offset, points.mask(spans)) for offset, spans in matrix.cells(interval)]
        lost = matrix.lost_to_calls(interval)
        suspects = allocation.class_order(reg_class).registers if lost else self._named[reg_class]
        denied = tuple(each for each in suspects if matrix.fixed_blocker(interval, each, lost))
        start, stop = points.span(interval.start, interval.end) if interval.main else (0, 0)
        priority = allocation.policies.priority(allocation.waiting(reg))
        area = sum(mask.bit_count() for _, mask in cells)
        return Shape(reg, cells or [(0, 0)], (reg_class, denied), priority, start, stop, area)

    def _link(self, mine: RegOperand, other: RegOperand, frequency: int) -> None:
        if not isinstance(mine.reg, VirtReg) or mine.reg not in self.shapes:
            return
        units = (other.sub.offset if other.sub else 0) - (mine.sub.offset if mine.sub else 0)
        links = self.shapes[mine.reg].links
        if isinstance(other.reg, PhysReg):
            links.append(Link(frequency, None, (other.reg.unit + units) // self._grain))
        elif other.reg in self.shapes and other.reg is not mine.reg:
            links.append(Link(frequency, self.shapes[other.reg], units // self._grain))

    def pack(self, pool: int, placements: int, is_late: Callable[[], bool]) -> Packing:
        """The first whole packing, or else the nearest miss after about that many placements."""
        rounds = self.rounds(pool)
        best = next(rounds)
        for _ in range(min(max(placements // (len(self.shapes) + 1), 4), MOST_ROUNDS)):
            if not best.left_over or is_late():
                break
            best = min(best, next(rounds), key=lambda each: each.shortfall)
        return best

    def tuples_in_the_way(self, packing: Packing) -> list[VirtReg]:
        """The tuples that are left over, then those that meet them: the most ragged first."""
        wanted = 0
        for shape in packing.left_over:
            wanted |= shape.outline
        met = [s for s in self.shapes.values() if s.reg.width > 1 and s.outline & wanted]
        met.sort(key=lambda each: (each.reg in packing.registers, -each.holes))
        return [each.reg for each in met if each.holes]

    def passers_by(self, packing: Packing, most: int) -> dict[tuple[int, int], list[VirtReg]]:
        """For the stretch of each range that is left over, some narrow ones that span it."""
        found = {}
        for stuck in packing.left_over:
            around = stretch(max(stuck.start - 1, 0), stuck.stop + 1)
            narrow = (each for each in self.shapes.values() if each.reg.width <= stuck.reg.width)
            passing = [each.reg for each in narrow if not around & ~each.outline]
            found[stuck.start, stuck.stop] = self._random.sample(passing, min(most, len(passing)))
        return found

    def rounds(self, pool: int) -> Iterator[Packing]:
        """Ever more packings into the units of `pool`. The order carries over from call to call."""
        places = {
            (reg_class, denied): {
                each.unit // self._grain: each
                for each in self._allocation.class_order(reg_class).registers
                if not each.mask & ~pool and each not in denied
            }
            for reg_class, denied in {shape.kind for shape in self.shapes.values()}
        }
        allowed = {shape: places[shape.kind] for shape in self.shapes.values()}
        while True:
            if not self._order:
                self._start_afresh()
            least, idle = float("inf"), 0
            while idle < PATIENCE:
                packing = self._round(allowed)
                yield packing
                idle = 0 if packing.shortfall < least else idle + 1
                least = min(least, packing.shortfall)
                for shape in packing.left_over:
                    at = self._order.index(shape)
                    self._order.insert(self._random.randint(0, at), self._order.pop(at))
            self._order = []

    def _start_afresh(self) -> None:
        random = self._random
        self._order = sorted(self.shapes.values(), key=random.choice(ORDERS))
        self._snug, self._coalesce = random.random() < 0.5, random.random() < 0.7

    def _round(self, allowed: dict[Shape, dict[int, PhysReg]]) -> Packing:
        board, left_over = Board(UNIT_COUNT // self._grain), []
        choose = board.snuggest if self._snug else board.first_free
        for shape in self._order:
            places, place = allowed[shape], None
            if shape.links and (self._coalesce or shape.links[0].partner is None):
                place = next(board.beside_partners(shape, places), None)
            if place is None:
                place = choose(shape, places)
            if place is None:
                left_over.append(shape)
            else:
                board.put(shape, place)
        if not left_over:
            board.remove_copies(allowed)
        return Packing(
            {each.reg: allowed[each][at] for each, at in board.places.items()}, left_over
        )


class Board:
    """The interference matrix as one mask for each row."""

    def __init__(self, rows: int) -> None:
        self.rows = [0] * rows
        self.places: dict[Shape, int] = {}

    def put(self, shape: Shape, place: int) -> None:
        self.places[shape] = place
        for offset, mask in shape.cells:
            self.rows[place + offset] |= mask

    def lift(self, shape: Shape) -> int:
        place = self.places.pop(shape)
        for offset, mask in shape.cells:
            self.rows[place + offset] &= ~mask
        return place

    def fits(self, shape: Shape, place: int) -> bool:
        rows = self.rows
        for offset, mask in shape.cells:  # noqa: SIM110 - the hot loop, and `any` is slower.
            if rows[place + offset] & mask:
                return False
        return True

    def first_free(self, shape: Shape, places: dict[int, PhysReg]) -> int | None:
        rows, (offset, mask) = self.rows, shape.cells[0]
        for place in places:
            if not rows[place + offset] & mask and self.fits(shape, place):
                return place
        return None

    def snuggest(self, shape: Shape, places: dict[int, PhysReg]) -> int | None:
        """For a single register, the free row that is wanted again soonest after the range ends."""
        if len(shape.cells) > 1:
            return self.first_free(shape, places)
        rows, (offset, mask) = self.rows, shape.cells[0]
        best, least = None, float("inf")
        for place in places:
            if not rows[place + offset] & mask:
                later = rows[place + offset] >> shape.stop
                wait = (later & -later).bit_length() or 1 << 30
                if wait < least:
                    best, least = place, wait
        return best

    def wishes(self, shape: Shape) -> Iterator[tuple[int, int]]:
        """For each copy whose other side is placed: where it would vanish, and its frequency."""
        for frequency, partner, offset in shape.links:
            if partner is None:
                yield offset, frequency
            elif partner in self.places:
                yield self.places[partner] + offset, frequency

    def beside_partners(self, shape: Shape, places: dict[int, PhysReg]) -> Iterator[int]:
        return (at for at, _ in self.wishes(shape) if at in places and self.fits(shape, at))

    def remove_copies(self, allowed: dict[Shape, dict[int, PhysReg]]) -> None:
        """Move each range to the free place where the most copies vanish."""
        for shape in [each for each in self.places if each.links]:
            saved = {self.lift(shape): 0}
            saved |= dict.fromkeys(self.beside_partners(shape, allowed[shape]), 0)
            for place, frequency in self.wishes(shape):
                if place in saved:
                    saved[place] += frequency
            self.put(shape, max(saved, key=saved.__getitem__))
