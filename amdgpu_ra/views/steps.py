"""The occupancy staircase as numbers, for the tables and plots that show it."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from amdgpu_ra.ir.function import Function
from amdgpu_ra.target.gpus import Gpu, gpu
from amdgpu_ra.target.occupancy import occupancy_by_sgprs, occupancy_by_vgprs
from amdgpu_ra.views.rows import checked_file


class Step(NamedTuple):
    """Any count of registers from `fewest` to `most` lets `waves` fit a SIMD."""

    waves: int
    fewest: int
    most: int


def gpu_of(subject: str | Gpu | Function) -> Gpu:
    if isinstance(subject, Function):
        return subject.gpu
    return subject if isinstance(subject, Gpu) else gpu(subject)


def steps(subject: str | Gpu | Function, file: str = "vgpr") -> list[Step]:
    """The steps for one file. SGPR counts include the extra ones for VCC and the like."""
    target = gpu_of(subject)
    ceiling = subject.occupancy().waves if isinstance(subject, Function) else target.max_waves
    allowed: Callable[[Gpu, int], int]
    if checked_file(file) == "sgpr":
        allowed, counts = occupancy_by_sgprs, range(1, 109)
    else:
        allowed, counts = occupancy_by_vgprs, range(1, 257)
    found = []
    for waves, group in groupby(counts, lambda count: min(ceiling, allowed(target, count))):
        same = list(group)
        found.append(Step(waves, same[0], same[-1]))
    return found
