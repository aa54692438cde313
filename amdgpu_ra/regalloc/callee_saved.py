"""The first use of a callee-saved register costs a save and a restore. Cold code may do better."""

from amdgpu_ra.analysis.frequency import scale
from amdgpu_ra.ir.function import CERTAIN
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import CalleeSavedWeighed, Order
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.split.region import try_split_within
from amdgpu_ra.regalloc.split.uses import Uses
from amdgpu_ra.regalloc.turn import Turn
from amdgpu_ra.target.registers import PhysReg

FIRST_USE_COST, PER_ENTRIES = 100, 1 << 14


def avoid_callee_saved(
    allocation: Allocation, reg: VirtReg, order: Order, free: PhysReg, turn: Turn
) -> PhysReg | None:
    """Give `free` after all, unless a split is cheaper (and now made) or a spill would be."""
    cost, stage = _first_use_cost(allocation.editor.frequencies[0]), allocation.stage(reg)
    taken = True
    if stage is Stage.SPILL and allocation.is_spillable(reg):
        taken = Uses(allocation, reg).spill_cost() >= cost
    elif stage < Stage.SPLIT:
        others = [each for each in order.registers if not allocation.is_unused_callee_saved(each)]
        taken = not try_split_within(allocation, reg, others, cost, "callee-saved", turn)
    allocation.emit(CalleeSavedWeighed(reg, free, allocation.editor.relative(cost), taken))
    return free if taken else None


def _first_use_cost(entry: int) -> int:
    """100/16384 of the entry's frequency, rounded as LLVM rounds it."""
    if entry < PER_ENTRIES:
        return scale(FIRST_USE_COST, entry, PER_ENTRIES)
    if entry < 1 << 32:
        return FIRST_USE_COST * CERTAIN // scale(CERTAIN, PER_ENTRIES, entry)
    return FIRST_USE_COST * (entry // PER_ENTRIES)
