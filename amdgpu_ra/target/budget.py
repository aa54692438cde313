"""Budgets: how many registers a function may use, and which of its attributes says so.

The fewest waves that must fit a SIMD set the budget. A whole work-group has to be resident, so a
large work-group forces many waves and leaves each few registers.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from amdgpu_ra.errors import BudgetError
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.occupancy import (
    divide_up,
    occupancy_by_vgprs,
    occupancy_by_workgroup,
    round_up,
)

WORKGROUP = "amdgpu-flat-work-group-size"
WAVES = "amdgpu-waves-per-eu"
NUM_VGPR = "amdgpu-num-vgpr"
NUM_SGPR = "amdgpu-num-sgpr"
AGPR_ALLOC = "amdgpu-agpr-alloc"
LDS_SIZE = "amdgpu-lds-size"

KERNELS = ("amdgpu_kernel", "spir_kernel")
SHADERS = ("amdgpu_vs", "amdgpu_ls", "amdgpu_hs", "amdgpu_es", "amdgpu_gs", "amdgpu_ps")
ENTRY_CONVENTIONS = (*KERNELS, *SHADERS, "amdgpu_cs")


@dataclass(frozen=True, slots=True)
class Budget:
    """The registers of each file that the allocator may use, counted from 0."""

    vgprs: int
    agprs: int
    sgprs: int
    vgpr_source: str
    """Where the VGPR and AGPR budgets came from, as a phrase that follows "set by"."""
    sgpr_source: str
    workgroup: tuple[int, int]
    waves: tuple[int, int]
    """The fewest and most waves per SIMD that the function is compiled for."""
    sgpr_reserve: int
    """SGPRs held back above the budget for VCC, XNACK and flat scratch."""
    padding: tuple[int, int]
    """VGPRs and SGPRs that the kernel claims at the least, so that no more waves fit."""

    def __repr__(self) -> str:
        agprs = f" and {self.agprs} AGPRs" if self.agprs else ""
        return (
            f"{self.vgprs} VGPRs{agprs}, set by {self.vgpr_source}; "
            f"{self.sgprs} SGPRs, set by {self.sgpr_source}"
        )


def vgprs_for_waves(gpu: Gpu, waves: int) -> int:
    """The most vector registers that a wave can hold if `waves` are to fit."""
    share = gpu.vgpr_file // waves // gpu.vgpr_granule * gpu.vgpr_granule
    return min(share, 512 if gpu.unified_file else 256)


def sgprs_for_waves(gpu: Gpu, waves: int, trap_handler: bool = True) -> int:
    """The most SGPRs that a wave can hold if `waves` are to fit, the reserve included."""
    if gpu.generation >= 10:
        return 108
    share = 800 // waves - (16 if trap_handler else 0)
    return min(share // 16 * 16, 112)


def _vgpr_floor(gpu: Gpu, waves: int) -> int:
    """The fewest vector registers with which no more than `waves` fit."""
    most = vgprs_for_waves(gpu, 1)
    waves = max(waves, occupancy_by_vgprs(gpu, most))
    granules, full = (gpu.vgpr_file // each // gpu.vgpr_granule for each in (waves, gpu.max_waves))
    if granules == full:
        return 0
    next_step = gpu.vgpr_file // (waves + 1) // gpu.vgpr_granule
    return min(1 + min(granules - 1, next_step) * gpu.vgpr_granule, most)


def _sgpr_floor(gpu: Gpu, waves: int, trap_handler: bool) -> int:
    if gpu.generation >= 10 or waves >= gpu.max_waves:
        return 0
    return min(sgprs_for_waves(gpu, waves + 1, trap_handler) + 1, gpu.addressable_sgprs)


def numbers_of(attributes: Mapping[str, str], key: str, *defaults: int) -> tuple[int, ...]:
    """The comma-separated numbers of an attribute, with `defaults` for those it leaves out."""
    try:
        given = [int(part, 0) for part in attributes[key].split(",")] if key in attributes else []
    except ValueError:
        raise BudgetError(f'"{key}"="{attributes[key]}" must be whole numbers.') from None
    return (*given, *defaults[len(given) :])[: len(defaults)]


def _workgroup(gpu: Gpu, attributes: Mapping[str, str], convention: str) -> tuple[int, int]:
    default = 1, gpu.wave_size if convention in SHADERS else 1024
    low, high = numbers_of(attributes, WORKGROUP, *default)
    return (low, high) if 1 <= low <= high <= 1024 else default


def _waves(gpu: Gpu, attributes: Mapping[str, str], sizes: tuple[int, int]) -> tuple[int, int, str]:
    """The fewest and most waves per SIMD, and what set the fewest."""
    most = occupancy_by_workgroup(gpu, sizes, numbers_of(attributes, LDS_SIZE, 0)[0])
    fewest = min(divide_up(divide_up(sizes[1], gpu.wave_size), gpu.simds), most)
    low, high = numbers_of(attributes, WAVES, 1, gpu.max_waves)
    if WAVES in attributes and fewest <= low <= most and low <= high <= gpu.max_waves:
        return low, min(high, most), f'"{WAVES}"="{attributes[WAVES]}"'
    default = " (the default)" if sizes[1] == 1024 or WORKGROUP not in attributes else ""
    asks = WAVES in attributes and low > 0  # Triton writes 0 to mean no wish.
    ignored = f' ("{WAVES}" conflicts with it and is ignored)' if asks else ""
    return fewest, most, f"a work-group size of up to {sizes[1]}{default}{ignored}"


def _share_file(gpu: Gpu, attributes: Mapping[str, str], total: int) -> tuple[int, int]:
    """Divide the vector budget into VGPRs and AGPRs."""
    if not gpu.unified_file:
        return total, total if gpu.has_agprs else 0
    if AGPR_ALLOC not in attributes:
        return min(total - total // 2, 256), total // 2
    fewest, most = numbers_of(attributes, AGPR_ALLOC, 0, total)
    fewest = min(round_up(fewest, 4), 256, total)
    vgprs = min(total - fewest, 256)
    return vgprs, min(total - vgprs, max(fewest, most))


def may_set_up_flat_scratch(
    gpu: Gpu, attributes: Mapping[str, str], convention: str, system: str
) -> bool:
    """Whether the function is handed the address that flat scratch starts from."""
    asks = convention in KERNELS and "amdgpu-no-flat-scratch-init" not in attributes
    wanted = gpu.flat_scratch or (asks and system in ("amdhsa", "mesa3d"))
    return wanted and convention in ENTRY_CONVENTIONS and not gpu.architected_scratch


def _sgpr_reserve(gpu: Gpu, attributes: Mapping[str, str], convention: str, system: str) -> int:
    if gpu.generation >= 10:
        return 2
    if gpu.architected_scratch or may_set_up_flat_scratch(gpu, attributes, convention, system):
        return 6
    return 4 if gpu.xnack else 2


def budget_of(
    gpu: Gpu,
    attributes: Mapping[str, str],
    convention: str = "amdgpu_kernel",
    system: str = "amdhsa",
    preloaded_sgprs: int = 0,
) -> Budget:
    """The budget that LLVM gives a function with these attributes."""
    sizes = _workgroup(gpu, attributes, convention)
    fewest, most, source = _waves(gpu, attributes, sizes)
    trap_handler = system == "amdhsa"
    padding = _vgpr_floor(gpu, most), _sgpr_floor(gpu, most, trap_handler)

    total, vgpr_source = vgprs_for_waves(gpu, fewest), source
    (asked,) = numbers_of(attributes, NUM_VGPR, total)
    if asked != total and (asked := asked * (2 if gpu.unified_file else 1)) <= total:
        total = max(asked, padding[0])
        raised = f", raised so that at most {most} waves fit" if total > asked else ""
        vgpr_source = f'"{NUM_VGPR}"{raised}'

    sgprs, sgpr_source = sgprs_for_waves(gpu, fewest, trap_handler), source
    reserve = _sgpr_reserve(gpu, attributes, convention, system)
    (asked,) = numbers_of(attributes, NUM_SGPR, 0)
    if asked > reserve and padding[1] <= max(asked, preloaded_sgprs) <= sgprs:
        sgprs, sgpr_source = max(asked, preloaded_sgprs), f'"{NUM_SGPR}"'
    if sgprs - reserve >= gpu.addressable_sgprs:
        sgprs, sgpr_source = gpu.addressable_sgprs + reserve, "the hardware"

    vgprs, agprs = _share_file(gpu, attributes, total)
    waves = fewest, most
    return Budget(
        vgprs, agprs, sgprs - reserve, vgpr_source, sgpr_source, sizes, waves, reserve, padding
    )
