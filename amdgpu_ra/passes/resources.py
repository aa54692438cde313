"""The registers, scratch and occupancy that an allocated function ends up with in its assembly."""

from dataclasses import dataclass

from amdgpu_ra.ir.function import Function
from amdgpu_ra.target.occupancy import Occupancy
from amdgpu_ra.target.registers import PhysReg


@dataclass(frozen=True, slots=True)
class Resources:
    vgprs: int
    agprs: int
    sgprs: int
    """With the extra ones for VCC, XNACK and flat scratch."""
    scratch_bytes: int
    """For each lane."""
    occupancy: Occupancy


def final_resources(fn: Function) -> Resources:
    top = dict.fromkeys(("vgpr", "agpr", "sgpr"), 0)
    for reg in {each.reg for instruction in fn.instructions() for each in instruction.regs}:
        if isinstance(reg, PhysReg) and reg.file in top:
            top[reg.file] = max(top[reg.file], reg.index + reg.width)
    sgprs = top["sgpr"] + fn.budget.sgpr_reserve
    scratch = sum(int(each.get("size", 0)) for each in fn.stack)
    occupancy = fn.occupancy(top["vgpr"], sgprs, top["agpr"])
    return Resources(top["vgpr"], top["agpr"], sgprs, scratch, occupancy)
