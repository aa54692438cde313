"""The GPUs that this package knows."""

from dataclasses import dataclass, replace

from amdgpu_ra.errors import TargetError


@dataclass(frozen=True, slots=True)
class Gpu:
    """One GPU in one mode. Counts of VGPRs are per lane and per SIMD."""

    name: str
    generation: int
    wave_size: int
    vgpr_file: int
    """VGPRs that the waves on one SIMD share."""
    vgpr_granule: int
    max_waves: int
    lds_bytes: int = 65536
    """LDS that the work-groups on `simds` SIMDs share."""
    simds: int = 4
    barriers: int = 16
    has_agprs: bool = False
    unified_file: bool = False
    """VGPRs and AGPRs come out of one file, and their tuples start at even numbers."""
    xnack: bool = False
    """A load may be replayed after a page fault."""
    flat_scratch: bool = False
    """Scratch is reached by address and needs no buffer descriptor."""
    architected_scratch: bool = False
    """The hardware sets flat scratch up by itself."""

    @property
    def addressable_sgprs(self) -> int:
        return 106 if self.generation >= 10 else 102

    @property
    def class_mode(self) -> int:
        """Which of the opcode table's four columns of operand classes applies."""
        if self.wave_size == 32:
            return 3
        if self.unified_file:
            return 2
        return 1 if self.has_agprs else 0

    def __str__(self) -> str:
        return self.name


_GCN = Gpu("gfx803", 8, wave_size=64, vgpr_file=256, vgpr_granule=4, max_waves=10)
_VEGA = replace(_GCN, name="gfx906", generation=9, xnack=True)
_CDNA1 = replace(_VEGA, name="gfx908", has_agprs=True)
_CDNA2 = replace(
    _CDNA1, name="gfx90a", vgpr_file=512, vgpr_granule=8, max_waves=8, unified_file=True
)
_CDNA3 = replace(_CDNA2, name="gfx942", flat_scratch=True, architected_scratch=True)
_CDNA4 = replace(_CDNA3, name="gfx950", lds_bytes=160 * 1024)
_RDNA1 = Gpu("gfx1010", 10, 32, 1024, 8, 20, lds_bytes=128 * 1024, barriers=32, xnack=True)
_RDNA2 = replace(_RDNA1, name="gfx1030", vgpr_granule=16, max_waves=16, xnack=False)
_RDNA3 = replace(
    _RDNA2,
    name="gfx1100",
    generation=11,
    vgpr_file=1536,
    vgpr_granule=24,
    flat_scratch=True,
    architected_scratch=True,
)
_RDNA4 = replace(_RDNA3, name="gfx1201", generation=12)

GPUS = {
    each.name: each
    for each in (_GCN, _VEGA, _CDNA1, _CDNA2, _CDNA3, _CDNA4, _RDNA1, _RDNA2, _RDNA3, _RDNA4)
}


def gpu(name: str, features: str = "") -> Gpu:
    """The GPU that LLVM calls `name`, with `features` as in `llc -mattr=+wavefrontsize64`."""
    if name not in GPUS:
        raise TargetError(f"unknown GPU {name!r}. Choose one of {', '.join(GPUS)}.")
    found = GPUS[name]
    on = {each[1:]: each[0] == "+" for each in features.replace(",", " ").split()}
    if on.get("wavefrontsize32") and found.generation < 10:
        raise TargetError(f"{name} has no wave32 mode. Drop +wavefrontsize32.")
    if on.get("wavefrontsize64") and found.wave_size == 32:
        file, granule = found.vgpr_file // 2, found.vgpr_granule // 2
        found = replace(found, wave_size=64, vgpr_file=file, vgpr_granule=granule)
    if on.get("cumode") and found.generation >= 10:
        found = replace(found, lds_bytes=found.lds_bytes // 2, simds=2, barriers=16)
    if on.get("enable-flat-scratch") and found.generation >= 9:
        found = replace(found, flat_scratch=True)
    return found if on.get("xnack", True) else replace(found, xnack=False)
