"""The order of merit among allocations. All its figures are static estimates."""

from typing import NamedTuple

from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.result import Result, overhead_kind
from amdgpu_ra.target.occupancy import vector_registers


class Merit(NamedTuple):
    """Compared field by field, and less is better."""

    spill_cost: float
    """Dwords stored and reloaded, each counted by how often its block runs."""
    lost_waves: int
    """Below the most that a SIMD can hold."""
    registers: int
    """VGPRs, with the AGPRs if they share a file."""
    copies: float
    """Each counted by how often its block runs."""


def merit(result: Result) -> Merit:
    gpu = result.after.gpu
    return Merit(
        round(spill_cost(result), 6),
        gpu.max_waves - result.occupancy.waves,
        vector_registers(gpu, result.vgprs, result.agprs),
        round(result.tallies["copies"].weighted, 6),
    )


def spill_cost(result: Result) -> float:
    cost = 0.0
    for block in result.after.blocks:
        for instruction in block.instructions:
            if overhead_kind(instruction) not in (None, "copies"):
                dwords = (
                    instruction.regs[0].lanes.bit_count() / 2 if slot_access(instruction) else 1
                )
                cost += dwords * result.frequencies[block.index]
    return cost


def spill_instructions(result: Result) -> float:
    """As `spill_cost`, but a whole tuple counts once."""
    return round(sum(each.weighted for kind, each in result.tallies.items() if kind != "copies"), 6)
