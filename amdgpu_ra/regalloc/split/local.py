"""Splitting a range that stays inside one block."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from math import inf
from operator import itemgetter
from typing import NamedTuple

from amdgpu_ra.analysis.slots import SPACING, Entry, Slot
from amdgpu_ra.ir.instruction import UNDEF, VirtReg
from amdgpu_ra.regalloc.events import Order
from amdgpu_ra.regalloc.memo import Memo
from amdgpu_ra.regalloc.policies import Stage, f32
from amdgpu_ra.regalloc.range_edit import class_allowed
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, Window
from amdgpu_ra.regalloc.split.splitter import Splitter
from amdgpu_ra.regalloc.split.uses import Uses
from amdgpu_ra.target.classes import widened
from amdgpu_ra.target.registers import PhysReg

HYSTERESIS = 2007 / 2048
"""A window must outweigh its obstacle by about 2%, and a later one wins a near tie."""
_UPPER_LANES = 0xFFFFFFFF00000000


class Offer(NamedTuple):
    """A `Window`, for whichever register it turns out to be in."""

    margin: float
    feasible: bool
    first: int
    last: int
    estimate: float
    obstacle: float


def try_local_split(uses: Uses, order: Order) -> list[VirtReg]:
    """Cut out the run of uses that would outweigh, by the widest margin, what is in its way."""
    allocation, slots = uses.allocation, uses.slots
    if len(uses.blocks) != 1 or len(slots) <= 2:
        return []
    best, to_beat, widest = None, 0.0, []
    rows = Memo(partial(row_gap_weights, uses))
    # Many registers have the same weights in the same gaps.
    offers: Memo[tuple[float, ...], list[Offer]] = Memo(lambda gaps: list(windows(uses, gaps)))
    for register in order.registers:
        found = offers[gap_weights(uses, register, rows)]
        for offer in found:
            if offer.feasible and offer.margin > to_beat:
                best, to_beat = Window(register, *offer[2:]), f32(HYSTERESIS * offer.margin)
        if found:
            widest.append(Window(register, *max(found, key=itemgetter(0))[2:]))
    allocation.emit(LocalSplitWeighed(uses.reg, tuple(slots), tuple(widest), best))
    if best is None:
        return []

    splitter = Splitter(uses, "local")
    piece = splitter.open()
    start = splitter.enter_before(piece, slots[best.first])
    splitter.use(piece, start, splitter.leave_after(slots[best.last]))
    pieces = splitter.finish()
    if _gaps_after(uses, best.first, best.last) >= len(slots) - 1:
        for reg in (reg for reg, index in pieces.items() if index == piece):
            allocation.set_stage(reg, Stage.SPLIT2)
    return list(pieces)


def windows(uses: Uses, gaps: tuple[float, ...]) -> Iterator[Offer]:
    """Slide over the uses: grow a window that could win the register, shrink one that cannot."""
    editor, slots = uses.editor, uses.slots
    frequency = f32(
        f32(editor.frequencies[uses.blocks[0].block]) * f32(1 / f32(editor.frequencies[0]))
    )
    must_shorten = uses.allocation.stage(uses.reg) >= Stage.SPLIT2
    first, last = 0, 1
    while (new_gaps := _gaps_after(uses, first, last)) > last - first:  # Never all of the range.
        obstacle, feasible = max(gaps[first:last]), False
        if obstacle < inf and not (must_shorten and new_gaps >= len(gaps)):
            copies = new_gaps - (last - first)
            length = slots[last].number - slots[first].number + copies * SPACING
            estimate = uses.allocation.policies.window_weight(frequency, new_gaps + 1, length)
            feasible = f32(estimate * HYSTERESIS) >= obstacle
            yield Offer(f32(estimate - obstacle), feasible, first, last, estimate, obstacle)
        if not feasible:
            first += 1
            if first < last:
                continue
        if last == len(gaps):
            return
        last += 1


def _gaps_after(uses: Uses, first: int, last: int) -> int:
    """The gaps between the new range's instructions, its copies in and out counted."""
    block = uses.blocks[0]
    return (
        last - first + (first > 0 or block.live_in) + (last < len(uses.slots) - 1 or block.live_out)
    )


def gap_weights(uses: Uses, register: PhysReg, rows: dict[int, list[float]]) -> tuple[float, ...]:
    """For each gap between two uses, the heaviest thing that holds `register` during it."""
    matrix, slots = uses.allocation.matrix, uses.slots
    layers = [rows[number] for number in matrix.row_numbers(register)]
    if register.mask & matrix.lost_to_calls(uses.interval):
        calls = (
            at for at, _ in uses.editor.calls if slots[0].entry.reg <= at < slots[-1].entry.base
        )
        layers.append(_cover(slots, ((at, at.entry.dead, inf) for at in calls)))
    return tuple(map(max, *layers) if len(layers) > 1 else layers[0])


def row_gap_weights(uses: Uses, number: int) -> list[float]:
    matrix, start, end = uses.allocation.matrix, uses.blocks[0].first, uses.blocks[0].last
    row = matrix.rows[number]
    found = row.between(start, end)
    weights = map(uses.allocation.weights.__getitem__, row.owners[found])
    fixed = [
        (since, until, inf)
        for since, until, _ in matrix.fixed(number)
        if until > start and since < end
    ]
    gaps = _cover(uses.slots, zip(row.starts[found], row.ends[found], weights, strict=True))
    return list(map(max, gaps, _cover(uses.slots, fixed))) if fixed else gaps


def _cover(slots: list[Slot], spans: Iterable[tuple[Slot, Slot, float]]) -> list[float]:
    """Interference at an instruction counts in the gaps on both sides of it.

    As in LLVM, a span does not go back to a gap that the span before it has left.
    """
    gaps, gap = [0.0] * (len(slots) - 1), 0
    for since, until, weight in spans:
        gap = bisect_left(slots, since.entry.base, gap + 1) - 1
        while gap < len(gaps):
            if weight > gaps[gap]:
                gaps[gap] = weight
            if slots[gap + 1].entry.base >= until:
                break
            gap += 1
    return gaps


def try_instruction_split(uses: Uses) -> list[VirtReg]:
    """Give single instructions pieces of their own, so that the rest is less constrained."""
    allocation, reg = uses.allocation, uses.reg
    can_widen = allocation.can_widen(allocation.classes[reg])
    if len(uses.slots) <= 1 or not (can_widen or uses.interval.subranges):
        return []
    splitter = Splitter(uses, "instruction")
    for slot in uses.slots:
        pair = slot.entry.code.copy_operands()
        if pair and not pair[0].sub and not pair[1].sub:
            continue
        if _needs_narrow_class(uses, slot.entry) if can_widen else _reads_few_lanes(uses, slot):
            piece = splitter.open()
            start = splitter.enter_before(piece, slot)
            splitter.use(piece, start, splitter.leave_after(slot))
    pieces = splitter.finish() if splitter.pieces else {}
    for each in pieces:
        if allocation.stage(each) is Stage.NEW:
            allocation.set_stage(each, Stage.SPILL)
    return list(pieces)


def _needs_narrow_class(uses: Uses, entry: Entry) -> bool:
    allocation = uses.allocation
    wide = widened(allocation.classes[uses.reg], uses.editor.fn.gpu)
    allowed = class_allowed(allocation, entry, uses.reg, wide)
    return allowed is None or allocation.capacity(allowed) != allocation.capacity(wide)


def _reads_few_lanes(uses: Uses, slot: Slot) -> bool:
    """Meant to find reads of fewer lanes than are live. Up to 16 dwords, any read qualifies."""
    pair = slot.entry.code.copy_operands()
    if pair and pair[0].sub is pair[1].sub:
        return False
    read = 0
    for operand in slot.entry.code.regs:
        if operand.reg is not uses.reg:
            continue
        if not operand.is_def:
            read |= operand.lanes if operand.sub or not operand.flags & UNDEF else 0
        elif operand.sub and not operand.flags & UNDEF:
            read |= ~operand.lanes
    return bool(read & ~(uses.interval.lanes_at(slot) & _UPPER_LANES))
