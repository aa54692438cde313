"""The search: greedy's answer first, then tries at a better one until time or ideas run out."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from random import Random

from amdgpu_ra.analysis.bounds import lower_bounds
from amdgpu_ra.errors import AllocationError, Error, WrongAllocationError
from amdgpu_ra.ir.reserved import callee_saved
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.result import Result
from amdgpu_ra.search.merit import merit, spill_instructions
from amdgpu_ra.search.recipe import Recipe, capped, vgprs_used
from amdgpu_ra.search.report import Report, Try
from amdgpu_ra.target.registers import file_mask

SECONDS = 2.0
PLACEMENTS = 60_000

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
    """The best result that `verify` does not raise for. Ctrl-C ends the search, and loses nothing."""
    deadline, random = limits.deadline(), Random(seed)
    greedy = allocate(policies)
    leaders = [(Try(0, "greedy", merit(greedy)), greedy)]
    report = Report(lower_bounds(greedy.before), (leaders[0][0],), leaders[0][0])

    def is_late() -> bool:
        return limits.clock() >= deadline

    try:
        while len(report.tries) - 1 != limits.tries and not is_late():
            if progress:
                progress(report)
            if (proposal := _propose(leaders[-1][1], report, random)) is None:
                break
            idea, recipe = proposal
            attempt = Try(len(report.tries), idea, None)
            with suppress(AllocationError):
                result = allocate(recipe.policies(policies, random, is_late))
                attempt = attempt._replace(merit=(found := merit(result)))
                no_longer = spill_instructions(result) <= spill_instructions(greedy)
                if no_longer and report.best.merit and found < report.best.merit:
                    leaders.append((attempt, result))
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


def _propose(best: Result, report: Report, random: Random) -> tuple[str, Recipe] | None:
    """The next thing to try, with its name, or None if nothing is left to gain."""
    done = [each.idea for each in report.tries]
    spills_vectors = best.tallies["stores"].number or best.tallies["reloads"].number
    run = next(each for each in reversed(best.runs) if each.name == "vgpr")
    top, floor = vgprs_used(run.register_map), report.bounds.registers - best.agprs
    if best.spills and (len(done) % 5 == 0 or (not spills_vectors and top <= floor)):
        return "shake weights", Recipe(shake=random.uniform(0.3, 1.5), placements=0)
    if spills_vectors:
        return "plan spills", _spill_recipe(done.count("plan spills"), random)

    # Fewer VGPRs must not be bought with AGPRs, or with registers that a prologue has to save.
    taken = 0
    for register in run.register_map.values():
        taken |= register.mask
    pool = taken | ~(callee_saved(best.before) | file_mask("agpr", 256))
    if top > floor:
        squeeze = random.randint(floor, top - 1)
        recipe = Recipe(capped(pool, top - 1), placements=PLACEMENTS, floor=floor, squeeze=squeeze)
        return "repack", replace(recipe, recomputing=False)
    if best.copies and done.count("remove copies") < 3:
        recipe = Recipe(capped(pool, top), placements=PLACEMENTS // 10)
        return "remove copies", replace(recipe, recomputing=False)
    return None


def _spill_recipe(number: int, random: Random) -> Recipe:
    """A plan that leaves no register spare is the cheapest, but the hardest to place."""
    margin = number % 2 if number < 3 else random.choice((0, 0, 0, 1, 1, 2, 3))
    return Recipe(margin=margin, placements=PLACEMENTS // 3, by_lanes=number % 3 != 2)
