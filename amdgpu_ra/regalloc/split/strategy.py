"""Which kinds of split are tried, and in what order."""

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Order
from amdgpu_ra.regalloc.policies import Stage
from amdgpu_ra.regalloc.split.blocks import try_block_split
from amdgpu_ra.regalloc.split.instructions import try_instruction_split
from amdgpu_ra.regalloc.split.local import try_local_split
from amdgpu_ra.regalloc.split.region import try_region_split
from amdgpu_ra.regalloc.split.uses import Uses
from amdgpu_ra.regalloc.turn import Turn


def try_split(allocation: Allocation, reg: VirtReg, order: Order, turn: Turn) -> bool:
    """Try the split that looks at interference first, and then the blunt one."""
    if not allocation.intervals[reg].main:
        return False
    uses, may = Uses(allocation, reg), allocation.policies.may_split
    pieces: list[VirtReg] = []
    if uses.interval.only_block is not None:
        if may(reg, "local"):
            pieces = try_local_split(uses, order)
        if not pieces and may(reg, "instruction"):
            pieces = try_instruction_split(uses)
    else:
        if allocation.stage(reg) < Stage.SPLIT2 and may(reg, "region"):
            pieces = try_region_split(uses, order)
        if not pieces and may(reg, "block"):
            pieces = try_block_split(uses)
    turn.requeue += pieces
    return not allocation.editor.is_used(reg)
