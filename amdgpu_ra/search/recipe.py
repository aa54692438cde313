"""A recipe: what one try of the search does just before one of greedy's runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from amdgpu_ra.analysis.bounds import VECTOR, live_parts
from amdgpu_ra.analysis.points import Points
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.policies import Usage
from amdgpu_ra.search.events import Packed, SpillsPlanned
from amdgpu_ra.search.following import following
from amdgpu_ra.search.loosening import loosen, step_aside
from amdgpu_ra.search.packing import Packer, Packing
from amdgpu_ra.search.parts import Layout, find_parts
from amdgpu_ra.search.spill_code import write_spill_code
from amdgpu_ra.search.spill_plan import Planner
from amdgpu_ra.target.occupancy import divide_up
from amdgpu_ra.target.registers import PhysReg, file_mask
from amdgpu_ra.trace import PassStarted

_VGPRS = file_mask("vgpr", 256)
_VECTOR_UNITS = _VGPRS | file_mask("agpr", 256)

IsLate = Callable[[], bool]


def never_late() -> bool:
    return False


@dataclass(frozen=True, slots=True)
class Recipe:
    """A recipe is a `plan` policy: `Policies(plan=Recipe(margin=0))`. The default does nothing."""

    run: str = "vgpr"
    seed: int = 0
    pool: int = -1
    """The units that the run may use."""
    recomputing: bool = True
    shake: float = 0
    """Spill weights are scaled at random, by up to 2 to this power."""

    margin: int | None = None
    """Plan spills so that this many registers are spare everywhere. With None, greedy spills."""
    plan_rounds: int = 60
    by_lanes: bool = True
    """Whether some lanes of a tuple may go to memory without the others."""
    moving: bool = True
    """Whether stores and reloads may move to colder blocks."""

    placements: int = 0
    """How much work to put into packing. With 0, greedy places the ranges."""
    floor: int | None = None
    """After a packing succeeds, try ever fewer VGPRs, down to this many."""
    loosenings: int = 4
    """If none succeeds: how often to add copies and pack again, before greedy takes over."""

    def __call__(self, allocation: Allocation, is_late: IsLate = never_late) -> None:
        if allocation.name != self.run:
            return
        random, base = Random(self.seed), allocation.policies

        def shaken(usage: Usage) -> float:
            return base.spill_weight(usage) * float(2 ** random.uniform(-self.shake, self.shake))

        allocation.restrict(self.pool)
        if self.shake:
            allocation.policies = replace(allocation.policies, spill_weight=shaken)
        if not self.recomputing:
            allocation.policies = replace(allocation.policies, may_rematerialize=lambda _: False)
        if self.margin is not None or self.placements:
            allocation.emit(PassStarted(f"plan<{self.run}>"))
        if self.margin is not None:
            self._plan_spills(allocation, self.margin, random, is_late)
        if self.placements:
            packing = self._pack(allocation, random, is_late)
            left_over = tuple(each.reg for each in packing.left_over)
            allocation.emit(Packed(packing.registers, left_over))
            allocation.policies = following(allocation, packing.registers)

    def _plan_spills(
        self, allocation: Allocation, margin: int, random: Random, is_late: IsLate
    ) -> None:
        layout = Layout(allocation)
        capacity = max(_units(allocation).bit_count() // 2 - margin, 1)
        parts = find_parts(allocation, layout, self.by_lanes)
        pressures = _pressures(allocation, layout.points)
        planner = Planner(layout, parts, pressures, capacity, random, self.moving)
        gaps = planner.plan(self.plan_rounds, is_late)
        stored = tuple(dict.fromkeys(gap.part.reg for gap in gaps if not gap.recomputes))
        recomputed = tuple(dict.fromkeys(gap.part.reg for gap in gaps if gap.recomputes))
        allocation.emit(SpillsPlanned(max(pressures), capacity, stored, recomputed))
        write_spill_code(allocation, layout, gaps)

    def _pack(self, allocation: Allocation, random: Random, is_late: IsLate) -> Packing:
        packer, pool = Packer(allocation, random), allocation.allocatable
        packing = packer.pack(pool, self.placements, is_late)
        for step in range(self.loosenings):
            if not packing.left_over or is_late():
                break
            ragged = packer.tuples_in_the_way(packing)[: len(packing.left_over) + 4**step]
            # Loosening is tried first, as its copies more often vanish.
            loosened = (step == 0 or random.random() < 0.5) and loosen(allocation, ragged)
            if loosened or step_aside(allocation, packer.passers_by(packing, 2 + step)):
                packer = Packer(allocation, random)
            packing = packer.pack(pool, self.placements // 2, is_late)

        while not packing.left_over and self.floor is not None and not is_late():
            if (top := vgprs_used(packing.registers)) <= self.floor:
                break
            tighter = packer.pack(capped(pool, top - 1), self.placements, is_late)
            if tighter.left_over:
                break
            packing = tighter
        return packing


def capped(pool: int, vgprs: int) -> int:
    return pool & (~_VGPRS | file_mask("vgpr", max(vgprs, 0)))


def vgprs_used(registers: dict[VirtReg, PhysReg]) -> int:
    return max((r.index + r.width for r in registers.values() if r.file == "vgpr"), default=0)


def _units(allocation: Allocation) -> int:
    return allocation.allocatable & (~_VECTOR_UNITS if allocation.name == "sgpr" else _VECTOR_UNITS)


def _pressures(allocation: Allocation, points: Points) -> list[int]:
    """The dwords in use at each point, with those that the code names or a call overwrites."""
    editor, units = allocation.editor, _units(allocation)
    parts = live_parts(editor, ("sgpr",) if allocation.name == "sgpr" else VECTOR)
    ranges = [(live, lanes.bit_count()) for _, lanes, live in parts]
    ranges += [(live, 1) for live in allocation.matrix.fixed_in(units).values()]
    halves = points.totals(ranges)
    for slot, kept in editor.calls:
        at = 2 * points.index[slot.entry] + 1
        halves[at] += (units & ~kept).bit_count()
    return [divide_up(each, 2) for each in halves]
