"""Splitting a range that stays inside one block."""

from collections.abc import Iterator
from functools import partial
from math import inf
from operator import itemgetter
from typing import NamedTuple

from amdgpu_ra.analysis.slots import SPACING
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.events import Order
from amdgpu_ra.regalloc.memo import Memo
from amdgpu_ra.regalloc.policies import Stage, f32
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, Window
from amdgpu_ra.regalloc.split.gaps import GapWeights
from amdgpu_ra.regalloc.split.splitter import Splitter
from amdgpu_ra.regalloc.split.uses import Uses

HYSTERESIS = 2007 / 2048
"""A window must outweigh its obstacle by about 2%, and a later one wins a near tie."""
_MARGIN, _IS_FEASIBLE = itemgetter(0), itemgetter(1)


class Stretch(NamedTuple):
    """What a run of uses would be as a range of its own, whichever register it is for."""

    is_whole_range: bool
    is_progress: bool
    """A range in stage SPLIT2 must get shorter."""
    estimate: float
    can_evict: float


Stretches = Memo[tuple[int, int], Stretch]
Offer = tuple[float, bool, int, int, float, float]
"""A margin, whether it is feasible, and a `Window` for whichever register it turns out to be in."""


def try_local_split(uses: Uses, order: Order) -> list[VirtReg]:
    """Cut out the run of uses that would outweigh, by the widest margin, what is in its way."""
    allocation, slots = uses.allocation, uses.slots
    if len(uses.blocks) != 1 or len(slots) <= 2 or not (best := best_window(uses, order)):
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


def best_window(uses: Uses, order: Order) -> Window | None:
    runs, entry_runs = (f32(uses.editor.frequencies[at]) for at in (uses.blocks[0].block, 0))
    stretches = Stretches(partial(_stretch, uses, f32(runs * f32(1 / entry_runs))))

    def contenders(gaps: tuple[float, ...]) -> tuple[list[Offer], Offer | None]:
        """The feasible offers, and the one with the widest margin."""
        found = [*windows(gaps, stretches)] if min(gaps) < inf else []
        return [*filter(_IS_FEASIBLE, found)], max(found, key=_MARGIN, default=None)

    weights, offers = GapWeights(uses), Memo(contenders)  # Many registers have the same weights.
    best, to_beat, widest = None, 0.0, []
    for register in order.registers:
        feasible, nearest = offers[weights.of(register)]
        for offer in feasible:
            if offer[0] > to_beat and (margin := f32(offer[0])) > to_beat:
                best, to_beat = Window(register, *offer[2:]), f32(HYSTERESIS * margin)
        if nearest:
            widest.append(Window(register, *nearest[2:]))
    uses.allocation.emit(LocalSplitWeighed(uses.reg, tuple(uses.slots), tuple(widest), best))
    return best


def windows(gaps: tuple[float, ...], stretches: Stretches) -> Iterator[Offer]:
    """Slide over the uses: grow a window that could win the register, shrink one that cannot."""
    first, last = 0, 1
    while last <= len(gaps) and not (stretch := stretches[first, last]).is_whole_range:
        obstacle, feasible = max(gaps[first:last]), False
        if obstacle < inf and stretch.is_progress:
            estimate, feasible = stretch.estimate, stretch.can_evict >= obstacle
            yield estimate - obstacle, feasible, first, last, estimate, obstacle
        if not feasible:
            first += 1
        if feasible or first == last:
            last += 1


def _stretch(uses: Uses, frequency: float, ends: tuple[int, int]) -> Stretch:
    (first, last), slots, allocation = ends, uses.slots, uses.allocation
    gaps = _gaps_after(uses, first, last)
    copies = gaps - (last - first)
    length = slots[last].number - slots[first].number + copies * SPACING
    estimate = allocation.policies.window_weight(frequency, gaps + 1, length)
    is_progress = gaps < len(slots) - 1 or allocation.stage(uses.reg) < Stage.SPLIT2
    return Stretch(not copies, is_progress, estimate, f32(estimate * HYSTERESIS))


def _gaps_after(uses: Uses, first: int, last: int) -> int:
    """The gaps between the new range's instructions, its copies in and out counted."""
    block = uses.blocks[0]
    return (
        last - first + (first > 0 or block.live_in) + (last < len(uses.slots) - 1 or block.live_out)
    )
