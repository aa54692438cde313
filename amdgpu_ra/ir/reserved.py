"""Which physical registers a function's allocator may hand out, and which it must give back."""

from amdgpu_ra.ir.function import Function
from amdgpu_ra.target.registers import (
    PhysReg,
    file_mask,
    find_register,
    numbered,
    preserved_by,
    register,
)

PURPOSES = {
    "scratchRSrcReg": "the scratch descriptor",
    "stackPtrOffsetReg": "the stack pointer",
    "frameOffsetReg": "the frame pointer",
    "longBranchReservedReg": "long branches",
    "sgprForEXECCopy": "saving EXEC",
    "vgprForAGPRCopy": "copies between AGPRs",
}
STACK_ALIGNMENT = 16


def reserved(fn: Function) -> dict[PhysReg, str]:
    """The registers that this function sets aside, each with its purpose."""
    found = {reg: purpose for key, purpose in PURPOSES.items() if (reg := fn.info_register(key))}
    if not fn.is_entry and not fn.info:
        found |= {register("sgpr32"): "the stack pointer", register("sgpr33"): "the frame pointer"}
        if not fn.gpu.flat_scratch:
            found[register("sgpr0_sgpr1_sgpr2_sgpr3")] = "the scratch descriptor"
    if copier := top_registers(fn).get("vgprForAGPRCopy"):
        found.setdefault(fn.info_register("vgprForAGPRCopy") or copier, PURPOSES["vgprForAGPRCopy"])
    realigns = any(int(each.get("alignment", 1)) > STACK_ALIGNMENT for each in fn.stack)
    if not fn.is_entry and (realigns or "stackrealign" in fn.attributes):
        found[register("sgpr34")] = "the base pointer"
    for name in fn.info.get("wwmReservedRegs") or ():
        if reg := find_register(str(name).removeprefix("$")):
            found[reg] = "whole-wave values"
    return found


def allocatable(fn: Function) -> int:
    """The units that are within the budget and not reserved, as a mask."""
    budget = fn.budget
    units = file_mask("sgpr", budget.sgprs) | register("vcc").mask
    units |= file_mask("vgpr", budget.vgprs) | file_mask("agpr", budget.agprs)
    for reg in reserved(fn):
        units &= ~reg.mask
    return units


def callee_saved(fn: Function) -> int:
    """The units that the caller expects to find unchanged. A kernel has no caller."""
    wide = "_gfx90ainsts" if fn.gpu.unified_file else ""
    if fn.convention in ("ccc", "fastcc", "coldcc"):
        return preserved_by(f"csr_amdgpu{wide}") or 0
    if fn.convention.startswith("amdgpu_gfx"):
        return preserved_by(f"csr_amdgpu_si_gfx{wide}") or 0
    if fn.convention == "amdgpu_cs_chain_preserve":
        return preserved_by("csr_amdgpu_cs_chainpreserve") or 0
    return 0


def top_registers(fn: Function) -> dict[str, PhysReg]:
    """The reserved registers that LLVM puts at the top of the budget, by their keys in the YAML."""
    budget, mask_width = fn.budget, fn.gpu.wave_size // 32
    places = {
        "sgprForEXECCopy": ("sgpr", (budget.sgprs // mask_width - 1) * mask_width, mask_width)
    }
    if fn.is_entry and not fn.gpu.flat_scratch:
        places["scratchRSrcReg"] = "sgpr", budget.sgprs // 4 * 4 - 4, 4
    if fn.gpu.has_agprs and not fn.gpu.unified_file:
        places["vgprForAGPRCopy"] = "vgpr", budget.vgprs - 1, 1
    return {key: reg for key, place in places.items() if (reg := numbered(*place))}
