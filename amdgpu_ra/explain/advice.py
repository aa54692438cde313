"""Chooses the few changes that are worth trying on an allocation, and tries them."""

from collections.abc import Iterator
from typing import Any

from amdgpu_ra.errors import AllocationError, BudgetError
from amdgpu_ra.explain.demand import Demand, Pool
from amdgpu_ra.explain.figures import Figures
from amdgpu_ra.explain.spills import Cause, Spill
from amdgpu_ra.explain.what_if import (
    NO_CLAUSES,
    RECOMPILED,
    Setting,
    Trial,
    attempt,
    possible_waves,
    without,
)
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.target.budget import NUM_SGPR, NUM_VGPR, WAVES, vgprs_for_waves
from amdgpu_ra.target.occupancy import round_up

MOST_BUDGETS = 3
"""Larger budgets to try, since each try takes as long as the allocation did."""


def try_changes(
    demand: Demand, spills: list[Spill], figures: Figures | None, recompiles: bool, **options: Any
) -> list[Trial]:
    """More registers if it spills or fails, and otherwise one more wave."""
    result, trials = demand.result, []
    fn = result.before
    is_short = demand.vector.peak > demand.vector.usable
    if figures is None or figures.spills or is_short:
        for setting in _larger_budgets(fn, demand, spills)[:MOST_BUDGETS]:
            trials.append(attempt(fn, setting, **options)[0])
            if (found := trials[-1].figures) and not found.spills:
                break
        is_clause = figures is None or any(_clause_matters(demand, each) for each in spills)
        if is_clause and (loose := demand.without_clauses):
            trials.append(attempt(loose, {}, NO_CLAUSES, **options | {"clauses": None})[0])
    if figures and not figures.vector_spills and not is_short and fn.is_entry:
        limits = result.occupancy.limits
        only_registers = all(
            waves > figures.waves for name, waves in limits.items() if not name.endswith("GPRs")
        )
        if only_registers and figures.waves + 1 in possible_waves(fn):
            trials.append(attempt(fn, {"waves": figures.waves + 1}, **options)[0])
    trials = [each for each in trials if each.budget]
    if recompiles and (changed := [each.setting for each in trials if each.setting]):
        trials.append(attempt(fn, changed[-1], RECOMPILED, **options)[0])
    return trials


def _clause_matters(demand: Demand, spill: Spill) -> bool:
    if spill.cause in (Cause.FRAGMENTATION, Cause.ALIGNMENT):
        return max(demand.pressure_without_clauses(spill.pool)) < spill.pool.peak
    return spill.cause is Cause.CLAUSE


def can_grow(demand: Demand, spills: list[Spill]) -> bool:
    """Whether any setting gives more of the registers that ran short."""
    return bool(_larger_budgets(demand.result.before, demand, spills))


def _larger_budgets(fn: Function, demand: Demand, spills: list[Spill]) -> list[Setting]:
    """Smallest first, from the last that pressure rules out: it may still be a good trade."""
    short = {each.pool for each in spills if each.stores + each.reloads}
    short = short or {demand.scalar, demand.vector}
    sizes = {tuple(_size(fn, pool) for pool in demand.pools if pool in short)}
    larger, enough = [], []
    for setting in _loosenings(fn, demand):
        try:
            changed = with_budget(fn, **setting)
        except AllocationError, BudgetError:
            continue
        size = tuple(_size(changed, pool) for pool in demand.pools if pool in short)
        if size not in sizes:
            sizes.add(size)
            larger.append(setting)
            if all(_size(changed, pool) >= _needed(pool) for pool in short):
                enough.append(setting)
    near = [each for each in larger if each not in enough][-1:]
    saves_waves = any("waves" in each or "workgroup" in each for each in near)
    return near + enough if saves_waves or not enough else enough


def _size(fn: Function, pool: Pool) -> int:
    """AGPRs relieve VGPRs too, since values can wait there."""
    budget = fn.budget
    return budget.sgprs if pool.name == "SGPRs" else budget.vgprs + budget.agprs


def _needed(pool: Pool) -> int:
    return pool.peak + pool.budget - pool.usable


def _loosenings(fn: Function, demand: Demand) -> Iterator[Setting]:
    """Raise the caps on registers, then remove them, then ask for ever fewer waves."""
    gpu, budget = fn.gpu, fn.budget
    free = without(fn, NUM_VGPR, NUM_SGPR)
    if free.vgprs > budget.vgprs:
        needed = max(_needed(demand.vector) - budget.agprs * (len(demand.vector.files) - 1), 0)
        snug = round_up(max(needed, budget.vgprs + 1), 2 if gpu.unified_file else 1)
        tops = (vgprs_for_waves(gpu, waves) for waves in range(gpu.max_waves, 0, -1))
        roomy = next((top for top in tops if top > snug), free.vgprs)
        yield from ({"vgprs": count} for count in (snug, roomy) if count < free.vgprs)
    yield _uncapped(fn, {})
    for waves in range(budget.waves[0] - 1, 0, -1):
        setting = {}
        if waves < possible_waves(fn).start:
            threads = waves * gpu.simds * gpu.wave_size
            setting["workgroup"] = 1 << threads.bit_length() - 1
        if WAVES in fn.attributes:
            setting["waves"] = waves
        yield _uncapped(fn, setting)


def _uncapped(fn: Function, setting: Setting) -> Setting:
    try:
        changed = with_budget(fn, **setting)
    except AllocationError, BudgetError:
        return setting
    free = without(changed, NUM_VGPR, NUM_SGPR)
    counts = {knob: getattr(free, knob) for knob in ("vgprs", "agprs", "sgprs")}
    return setting | {k: n for k, n in counts.items() if n > getattr(changed.budget, k)}
