"""Region splitting: keep a range in a register where that pays, with copies at the cold borders."""

from collections.abc import Iterable
from math import inf

from amdgpu_ra.analysis.frequency import scale
from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Order
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.split.blocks import arrive_in, depart_in, isolate, pass_through
from amdgpu_ra.regalloc.split.candidates import Candidate, Search
from amdgpu_ra.regalloc.split.events import Outcome, RegionOption, RegionSplitWeighed
from amdgpu_ra.regalloc.split.splitter import REMAINDER, Splitter
from amdgpu_ra.regalloc.split.uses import Uses, live_blocks
from amdgpu_ra.regalloc.turn import Turn
from amdgpu_ra.target.registers import PhysReg

Crossing = tuple[int, Slot | None]
"""The piece that holds the value at one end of a block, and where interference stops it."""

HINT_SHARE = 75
"""A split round a hint must cost under this percentage of the copies that it removes."""


def try_region_split(uses: Uses, order: Order) -> list[VirtReg]:
    """Split round the cheapest register's region, and round the compact region if there is one."""
    search = Search(uses)
    compact = search.evaluate(None) if uses.through else None
    if compact and not compact.region:
        compact = None
    # Without a compact region, the fallback is to isolate each block, and that is the cost to beat.
    bound = inf if compact else uses.spill_cost()
    best = cheapest_region(search, order.registers, bound, "region", compact)
    chosen = [each for each in (best, compact) if each]
    return split_around(search, chosen, "region") if chosen else []


def cheapest_region(
    search: Search,
    registers: Iterable[PhysReg],
    bound: float,
    kind: str,
    compact: Candidate | None = None,
) -> Candidate | None:
    relative, best, options = search.editor.relative, None, []
    for register in registers:
        candidate = search.evaluate(register, best.cost if best else bound)
        priced = candidate.outcome in (Outcome.CHEAPEST, Outcome.COSTLIER)
        cost = relative(candidate.cost) if priced else None
        options.append(RegionOption(register, candidate.outcome, cost))
        if candidate.outcome is Outcome.CHEAPEST:
            best = candidate
    records = (
        each.region.placement.record() if each and each.region else None for each in (best, compact)
    )
    winner = best.register if best else None
    search.editor.trace.append(
        RegionSplitWeighed(search.uses.reg, kind, relative(bound), tuple(options), winner, *records)
    )
    return best


def try_split_within(
    allocation: Allocation,
    reg: VirtReg,
    registers: list[PhysReg],
    bound: int,
    kind: str,
    turn: Turn,
) -> bool:
    """Split round one of `registers`, if that can be done for less than `bound`."""
    if not bound or not allocation.policies.may_split(reg, kind):
        return False
    search = Search(Uses(allocation, reg))
    if not any(use.live_in or use.live_out for use in search.uses.blocks):
        return False
    if best := cheapest_region(search, registers, bound, kind):
        turn.requeue += split_around(search, [best], kind)
    return best is not None


def try_split_around_hint(allocation: Allocation, reg: VirtReg, hint: PhysReg, turn: Turn) -> bool:
    """The hint is taken somewhere. Have it near the copies, if new copies elsewhere cost less."""
    editor, interval = allocation.editor, allocation.intervals[reg]
    if (
        allocation.stage(reg) >= Stage.SPLIT2
        or {"optsize", "minsize"} & editor.fn.attributes.keys()
    ):
        return False
    saved = 0
    for entry in editor.references(reg):
        for copy in (each for each in entry.code.parts if each.opcode.name == "COPY"):
            mine, other = copy.regs[:2] if copy.regs[0].reg is reg else copy.regs[1::-1]
            if (
                mine.reg is not reg
                or other.reg is reg
                or (mine.sub and other.sub not in (None, mine.sub))
            ):
                continue
            # If the value lives on, the two sides cannot share a register anyway.
            kept = ~mine.lanes if mine.is_def else mine.lanes
            lives_on = mine.reads and interval.lanes_at(entry.reg) & kept
            if not lives_on and allocation.register_of(other.reg) is hint.sub(mine.sub):
                saved += editor.frequencies[entry.block]
    return try_split_within(allocation, reg, [hint], scale(saved, HINT_SHARE, 100), "hint", turn)


def split_around(search: Search, candidates: list[Candidate], kind: str) -> list[VirtReg]:
    """Make a piece for each candidate's region. The first has the first pick of the bundles."""
    uses = search.uses
    splitter = Splitter(uses, kind)
    holder: dict[int, tuple[int, PhysReg | None, int]] = {}
    reached: dict[int, None] = {}
    for candidate in candidates:
        if candidate.region and (bundles := candidate.region.bundles.difference(holder)):
            register = candidate.register
            taken = search.interference.footprint(register).somewhere if register else 0
            holder |= dict.fromkeys(bundles, (splitter.open(), register, taken))
            reached |= dict.fromkeys(candidate.region.through)
    regional = len(splitter.pieces)

    def at_border(block: int, side: int, live: bool = True) -> Crossing:
        piece, register, taken = holder.get(search.bundles.of[block][side], (REMAINDER, None, 0))
        is_taken = taken >> block & 1
        clash = search.interference.extent(register, block) if register and is_taken else None
        return (piece, clash[side] if clash else None) if live else (REMAINDER, None)

    for use in uses.blocks:
        arrival = at_border(use.block, 0, use.live_in)
        departure = at_border(use.block, 1, use.live_out)
        if arrival[0] and departure[0]:
            pass_through(splitter, use.block, *arrival, *departure)
        elif arrival[0]:
            arrive_in(splitter, use, *arrival)
        elif departure[0]:
            depart_in(splitter, use, *departure)
        elif uses.worth_isolating(use):
            isolate(splitter, use)
    for block in reached:
        arrival, departure = at_border(block, 0), at_border(block, 1)
        if arrival[0] or departure[0]:
            pass_through(splitter, block, *arrival, *departure)

    pieces = splitter.finish()
    _set_stages(uses, pieces, regional)
    return list(pieces)


def _set_stages(uses: Uses, pieces: dict[VirtReg, int], regional: int) -> None:
    """A region that covers as many blocks as its parent did must not be cut the same way again."""
    allocation, blocks = uses.allocation, len(live_blocks(uses.interval.main))
    for reg, piece in pieces.items():
        if allocation.stage(reg) is not Stage.NEW:
            continue
        if piece == REMAINDER:
            allocation.set_stage(reg, Stage.SPILL)
        elif piece < regional and len(live_blocks(allocation.intervals[reg].main)) >= blocks:
            allocation.set_stage(reg, Stage.SPLIT2)
