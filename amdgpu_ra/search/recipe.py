"""One try of the search: what to do just before greedy's run over the vector registers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

from amdgpu_ra.analysis.bounds import vector_parts
from amdgpu_ra.analysis.points import Points
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.policies import Contest, Policies, Usage, Waiting
from amdgpu_ra.search.packing import Packer, Packing
from amdgpu_ra.search.parts import Layout, find_parts
from amdgpu_ra.search.spill_code import write_spill_code
from amdgpu_ra.search.spill_plan import Planner
from amdgpu_ra.target.occupancy import divide_up
from amdgpu_ra.target.registers import PhysReg, file_mask
from amdgpu_ra.trace import PassStarted

_VGPRS, _AGPRS = file_mask("vgpr", 256), file_mask("agpr", 256)
_FIRST = 1 << 40
"""A priority above any of greedy's."""


@dataclass(frozen=True, slots=True)
class Recipe:
    pool: int = -1
    """The units that the run may use."""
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
    squeeze: int = 256
    """If none succeeds, greedy must split ranges to fit this many VGPRs."""
    recomputing: bool = True
    """Whether the vector run may rematerialise."""
    shake: float = 0
    """Spill weights in every run are scaled at random, by up to 2 to this power."""

    def policies(self, base: Policies, random: Random, is_late: Callable[[], bool]) -> Policies:
        def plan(allocation: Allocation) -> None:
            base.plan(allocation)
            if allocation.name == "vgpr":
                allocation.restrict(self.pool)
                if not self.recomputing:
                    allocation.policies = replace(base, may_rematerialize=lambda _: False)
                self._plan_spills(allocation, random, is_late)
                self._pack(allocation, random, is_late)

        def shaken(usage: Usage) -> float:
            return base.spill_weight(usage) * float(2 ** random.uniform(-self.shake, self.shake))

        return replace(base, plan=plan, spill_weight=shaken if self.shake else base.spill_weight)

    def _plan_spills(
        self, allocation: Allocation, random: Random, is_late: Callable[[], bool]
    ) -> None:
        if self.margin is None:
            return
        layout = Layout(allocation)
        capacity = (allocation.allocatable & (_VGPRS | _AGPRS)).bit_count() // 2 - self.margin
        parts = find_parts(allocation, layout, self.by_lanes)
        pressures = _pressures(allocation, layout.points)
        planner = Planner(layout, parts, pressures, max(capacity, 1), random, self.moving)
        if gaps := planner.plan(self.plan_rounds, is_late):
            allocation.emit(PassStarted("spill-plan"))
            write_spill_code(allocation, layout, gaps)

    def _pack(self, allocation: Allocation, random: Random, is_late: Callable[[], bool]) -> None:
        if not self.placements:
            return
        packer, pool, best = Packer(allocation, random), allocation.allocatable, None
        rounds = min(max(self.placements // (len(packer.shapes) + 1), 4), 400)
        while rounds > 0:
            packing, used = _least_left_over(packer.rounds(pool), rounds, is_late)
            rounds -= used
            if packing.left_over:
                break
            best, top = packing, vgprs_used(packing.registers)
            if self.floor is None or top <= self.floor:
                break
            pool = capped(pool, top - 1)
        if best is None and (pool := capped(pool, self.squeeze)) != allocation.allocatable:
            allocation.restrict(pool)
            packing, _ = _least_left_over(packer.rounds(pool), 8, is_late)
        allocation.policies = following(allocation, (best or packing).registers)


def capped(pool: int, vgprs: int) -> int:
    return pool & (~_VGPRS | file_mask("vgpr", max(vgprs, 0)))


def vgprs_used(registers: dict[VirtReg, PhysReg]) -> int:
    return max((r.index + r.width for r in registers.values() if r.file == "vgpr"), default=0)


def _least_left_over(
    packings: Iterator[Packing], rounds: int, is_late: Callable[[], bool]
) -> tuple[Packing, int]:
    best, used = next(packings), 1
    while best.left_over and used < rounds and not is_late():
        best = min(best, next(packings), key=lambda each: each.shortfall)
        used += 1
    return best, used


def _pressures(allocation: Allocation, points: Points) -> list[int]:
    """The dwords in use at each point, with those that the code names or a call overwrites."""
    editor, units = allocation.editor, allocation.allocatable & (_VGPRS | _AGPRS)
    ranges = [(live, lanes.bit_count()) for _, lanes, live in vector_parts(editor)]
    ranges += [(live, 1) for live in allocation.matrix.fixed_in(units).values()]
    halves = points.totals(ranges)
    for slot, kept in editor.calls:
        halves[2 * points.index[slot.entry] + 1] += (units & ~kept).bit_count()
    return [divide_up(each, 2) for each in halves]


def following(allocation: Allocation, planned: dict[VirtReg, PhysReg]) -> Policies:
    """Policies under which greedy first hands out the planned registers, then sees to the rest."""
    base, readers = allocation.policies, allocation.editor.references

    def is_tempted(reg: VirtReg) -> bool:
        """It is copied to or from another register than its own, and would take that if free."""
        pairs = filter(None, (entry.code.copy_operands() for entry in readers(reg)))
        fixed = [each.reg for pair in pairs for each in pair if isinstance(each.reg, PhysReg)]
        return any(each.file == "vgpr" and each is not planned[reg] for each in fixed)

    ranks = {reg: rank for rank, reg in enumerate(sorted(planned, key=is_tempted))}

    def priority(waiting: Waiting) -> float:
        return _FIRST - ranks.pop(waiting.reg) if waiting.reg in ranks else base.priority(waiting)

    def choose(reg: VirtReg, free: Iterator[PhysReg]) -> PhysReg | None:
        passed = []
        for register in free if reg in planned else ():
            if register is planned[reg]:
                return register
            passed.append(register)
        return base.choose(reg, iter(passed) if reg in planned else free)

    def should_evict(contest: Contest) -> bool:
        return not contest.evictor_claims_hint and base.should_evict(contest)

    def may_split(reg: VirtReg, kind: str) -> bool:
        return kind != "hint" and base.may_split(reg, kind)

    return replace(
        base, priority=priority, choose=choose, should_evict=should_evict, may_split=may_split
    )
