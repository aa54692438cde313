"""Occupancy: how many waves one SIMD holds at once, and what keeps it from holding more."""

from dataclasses import dataclass

from amdgpu_ra.target.gpus import Gpu


@dataclass(frozen=True, slots=True)
class Occupancy:
    """The waves per SIMD that each resource would allow on its own."""

    limits: dict[str, int]
    """`hardware` first, then `VGPRs`, `SGPRs`, `work-group size`, `LDS` and `waves_per_eu`."""

    @property
    def waves(self) -> int:
        return min(self.limits.values())

    @property
    def limiter(self) -> str:
        """The first resource that allows no more than `waves`."""
        return min(self.limits, key=self.limits.__getitem__)

    def __repr__(self) -> str:
        waves = "1 wave" if self.waves == 1 else f"{self.waves} waves"
        return f"{waves} per SIMD, limited by {self.limiter}"


def round_up(count: int, granule: int) -> int:
    return divide_up(count, granule) * granule


def divide_up(count: int, size: int) -> int:
    return -(-count // size)


def vector_registers(gpu: Gpu, vgprs: int, agprs: int) -> int:
    """What a wave with these VGPRs and AGPRs takes from the register file."""
    if gpu.unified_file and agprs:
        return round_up(vgprs, 4) + agprs
    return max(vgprs, agprs)


def occupancy_by_vgprs(gpu: Gpu, vgprs: int) -> int:
    """Waves that fit one SIMD when each holds `vgprs` registers."""
    # Hardware hands out whole granules, which is why one more register can cost a wave.
    held = round_up(max(vgprs, 1), gpu.vgpr_granule)
    return max(1, min(gpu.max_waves, gpu.vgpr_file // held))


def occupancy_by_sgprs(gpu: Gpu, sgprs: int) -> int:
    """Waves that fit when each holds `sgprs`, extras included. From gfx10 on, all do."""
    if gpu.generation >= 10:
        return gpu.max_waves
    steps = (80, 10), (88, 9), (100, 8)
    waves = next((waves for most, waves in steps if sgprs <= most), 7)
    return min(gpu.max_waves, waves)


def occupancy_by_workgroup(gpu: Gpu, sizes: tuple[int, int], lds_bytes: int = 0) -> int:
    """Waves per SIMD when only whole work-groups fit: LLVM's best case over a range of sizes."""
    slots = gpu.max_waves * gpu.simds
    by_lds = gpu.lds_bytes // max(lds_bytes, 1)
    if by_lds == 0:
        return 1

    def groups(waves_each: int) -> int:
        # A group of one wave needs no barrier.
        return min(slots // waves_each, by_lds, gpu.barriers if waves_each > 1 else slots)

    small, large = (divide_up(size, gpu.wave_size) for size in sizes)
    waves = large * groups(large)
    if small * groups(small) > waves:
        # Keep the many small groups, and let each grow into the slots that are left.
        waves = groups(small) * min(slots // groups(small), large)
    return max(1, min(gpu.max_waves, divide_up(waves, gpu.simds)))


def occupancy(
    gpu: Gpu,
    vgprs: int = 0,
    sgprs: int = 0,
    agprs: int = 0,
    workgroup: tuple[int, int] = (1, 1024),
    lds_bytes: int = 0,
    padding: tuple[int, int] = (0, 0),
) -> Occupancy:
    """The occupancy that `llc` reports. `padding` is the VGPRs and SGPRs claimed at the least."""
    padded = min(occupancy_by_vgprs(gpu, padding[0]), occupancy_by_sgprs(gpu, padding[1]))
    return Occupancy(
        {
            "hardware": gpu.max_waves,
            "VGPRs": occupancy_by_vgprs(gpu, vector_registers(gpu, vgprs, agprs)),
            "SGPRs": occupancy_by_sgprs(gpu, sgprs),
            "work-group size": occupancy_by_workgroup(gpu, workgroup),
            "LDS": occupancy_by_workgroup(gpu, workgroup, lds_bytes),
            "waves_per_eu": padded,
        }
    )
