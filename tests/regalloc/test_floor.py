"""The floor under a region's cost must never change a decision."""

import amdgpu_ra as ra
from amdgpu_ra.regalloc.split import candidates
from amdgpu_ra.regalloc.split.floor import islands, least_cost
from tests.generator import generate


def allocations():
    yield from (generate(seed).allocate() for seed in range(25))
    for kernel in ("gemm_tile", "divergent_loop", "nbody"):
        yield ra.allocate(ra.load(kernel, mcpu="gfx906"), vgprs=12)


def test_no_region_costs_less_than_its_floor(monkeypatch):
    pairs = []

    class Watched(candidates.Region):
        def __init__(self, search, wishes, footprint):
            super().__init__(search, wishes, footprint)
            if footprint and not self.failure:
                floor = least_cost(islands(search.uses), wishes, footprint.somewhere)
                pairs.append((floor, self.cost))

    monkeypatch.setattr(candidates, "Region", Watched)
    list(allocations())
    assert all(floor <= cost for floor, cost in pairs)
    assert sum(0 < floor == cost for floor, cost in pairs) > 20


def test_skipping_regions_changes_no_allocation(monkeypatch):
    expected = [result.mir() for result in allocations()]
    monkeypatch.setattr(candidates, "MANY_BLOCKS", -1)
    assert [result.mir() for result in allocations()] == expected
