"""The search: greedy's answer first, then tries at a better one until time or ideas run out."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from random import Random

from amdgpu_ra.analysis.bounds import lower_bounds
from amdgpu_ra.errors import AllocationError, Error, WrongAllocationError
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.result import Result
from amdgpu_ra.search.ideas import propose
from amdgpu_ra.search.merit import merit, spill_instructions
from amdgpu_ra.search.recipe import IsLate, Recipe
from amdgpu_ra.search.report import Report, Try

SECONDS = 2.0

Progress = Callable[[Report], None]


@dataclass(frozen=True, slots=True)
class Limits:
    """The search ends at whichever it meets first. With neither, it takes `SECONDS`."""

    seconds: float | None = None
    tries: int | None = None
    clock: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        if self.seconds is not None and not 0 <= self.seconds < inf:
            raise Error(f"seconds={self.seconds!r} must be a number, 0 or more.")
        if self.tries is not None and not (isinstance(self.tries, int) and self.tries >= 0):
            raise Error(f"tries={self.tries!r} must be a whole number, 0 or more.")

    def deadline(self) -> float:
        usual = SECONDS if self.tries is None else inf
        return self.clock() + (usual if self.seconds is None else self.seconds)


def search(
    allocate: Callable[[Policies], Result],
    verify: Callable[[Result], None],
    policies: Policies,
    limits: Limits,
    seed: int = 0,
    progress: Progress | None = None,
) -> Result:
    """The best result that passes `verify`. Ctrl-C ends the search, and loses nothing."""
    deadline, random = limits.deadline(), Random(seed)
    greedy = allocate(policies)
    leaders = [(Try(0, "greedy", merit(greedy)), greedy)]
    report = Report(lower_bounds(greedy.before), (leaders[0][0],), leaders[0][0])

    recipes: dict[str, Recipe] = {}  # Those of the leader. A try replaces one run's.

    def is_late() -> bool:
        return limits.clock() >= deadline

    try:
        while len(report.tries) - 1 != limits.tries and not is_late():
            if progress:
                progress(report)
            if (proposal := propose(leaders[-1][1], report, random)) is None:
                break
            idea, recipe = proposal
            attempt = Try(len(report.tries), idea, None)
            trial = recipes | {recipe.run: recipe}
            with suppress(AllocationError):
                result = allocate(_planning(policies, trial, is_late))
                attempt = attempt._replace(merit=(found := merit(result)))
                no_longer = spill_instructions(result) <= spill_instructions(greedy)
                if no_longer and report.best.merit and found < report.best.merit:
                    leaders.append((attempt, result))
                    recipes = trial
            report = replace(report, tries=(*report.tries, attempt), best=leaders[-1][0])
    except KeyboardInterrupt:
        report = replace(report, interrupted=True)

    while len(leaders) > 1:
        try:
            verify(leaders[-1][1])
            break
        except WrongAllocationError:
            report = replace(report, rejected=(*report.rejected, leaders.pop()[0]))
    report = replace(report, best=leaders[-1][0], finished=True)
    if progress:
        progress(report)
    return replace(leaders[-1][1], search=report)


def _planning(base: Policies, recipes: dict[str, Recipe], is_late: IsLate) -> Policies:
    def plan(allocation: Allocation) -> None:
        base.plan(allocation)
        if allocation.name in recipes:
            recipes[allocation.name](allocation, is_late)

    return replace(base, plan=plan)
