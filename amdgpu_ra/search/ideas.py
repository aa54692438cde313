"""What to try next, given the best result so far."""

from dataclasses import replace
from random import Random

from amdgpu_ra.ir.reserved import callee_saved
from amdgpu_ra.result import Result
from amdgpu_ra.search.recipe import Recipe, capped, vgprs_used
from amdgpu_ra.search.report import Report
from amdgpu_ra.target.registers import file_mask, units_of

PLACEMENTS = 20_000
TRIES_FOR_COPIES = 3
TRIES_FOR_WHOLE_WAVE = 4

Idea = tuple[str, Recipe]


def propose(best: Result, report: Report, random: Random) -> Idea | None:
    """A recipe with its name, or None if nothing is left to gain."""
    done = [each.idea for each in report.tries]
    ideas = [_for_vectors(best, report, done, random)]
    if not best.spills and (lifting := _for_whole_wave(best, report, done)):
        return lifting
    if best.tallies["sgpr reloads"].number:
        ideas.append(_for_spills("sgpr", done, random))
    if not (open_ := [each for each in ideas if each]):
        return None
    # The two files take turns. SGPRs begin, as their carriers take VGPRs.
    name, recipe = open_[len(done) % len(open_)]
    return name, replace(recipe, seed=random.getrandbits(32))


def _for_spills(run: str, done: list[str], random: Random) -> Idea:
    planning, shaking = f"plan {run.upper()} spills", f"shake {run.upper()} weights"
    number = done.count(planning) + done.count(shaking)
    if number % 6 == 3:
        return shaking, Recipe(run, shake=random.uniform(0.3, 1.5))
    # A plan that leaves no register spare is the cheapest, but the hardest to place.
    if number < 3:
        margin, by_lanes = number % 2, number < 2
    else:
        margin, by_lanes = random.choice((0, 0, 0, 0, 1, 1, 2)), random.random() < 0.75
    recipe = Recipe(run, margin=margin, by_lanes=by_lanes, placements=PLACEMENTS)
    loosenings = random.choice((0, 1, 4)) if number else 1
    return planning, replace(recipe, plan_rounds=60 * min(number + 1, 5), loosenings=loosenings)


def _for_whole_wave(best: Result, report: Report, done: list[str]) -> Idea | None:
    """LLVM reserves the lowest free VGPRs for these, which cuts the file in two. Try the top."""
    name = "lift whole-wave values"
    held = {reg for run in best.runs if run.name == "pre-wwm" for reg in run.register_map.values()}
    width = units_of(held).bit_count() // 2
    first = max(report.bounds.registers - best.agprs - width, 0) + done.count(name)
    if not held or first + width >= best.vgprs or done.count(name) >= TRIES_FOR_WHOLE_WAVE:
        return None
    return name, Recipe("pre-wwm", pool=~file_mask("vgpr", first))


def _for_vectors(best: Result, report: Report, done: list[str], random: Random) -> Idea | None:
    if best.tallies["reloads"].number:
        return _for_spills("vgpr", done, random)
    registers = next(run for run in best.runs if run.name == "vgpr").register_map
    top, floor = vgprs_used(registers), report.bounds.registers - best.agprs

    # Fewer VGPRs must not be bought with AGPRs, or with registers that a prologue has to save.
    pool = ~(callee_saved(best.before) | file_mask("agpr", 256))
    for register in registers.values():
        pool |= register.mask
    recipe = Recipe(pool=capped(pool, top), recomputing=False, placements=PLACEMENTS)
    if top > max(floor, 0):
        # Copies cost time, so every other try does without, and goes down a register at a time.
        if done.count("repack") <= done.count("loosen"):
            return "repack", replace(recipe, pool=capped(pool, top - 1), floor=floor, loosenings=0)
        cap = random.randint(floor, top - 1) if "loosen" in done else floor
        return "loosen", replace(recipe, pool=capped(pool, cap), floor=floor)
    if best.copies and not best.spills and done.count("remove copies") < TRIES_FOR_COPIES:
        if top < floor:  # It fits only because some values are computed again.
            recipe = replace(recipe, margin=0, recomputing=True)
        return "remove copies", replace(recipe, loosenings=0)
    return None
