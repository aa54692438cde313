"""Exercises and quizzes for chapter 04, Occupancy and budgets."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.target.budget import WAVES, WORKGROUP, budget_of
from amdgpu_ra.target.gpus import GPUS, Gpu
from amdgpu_ra.target.occupancy import occupancy_by_vgprs, occupancy_by_workgroup
from amdgpu_ra.views import plots, tables

granule = Quiz(
    "A gfx906 SIMD has 256 VGPRs for each lane, and hands them out in fours. How many waves fit if "
    "each uses 50?",
    right("4", "Each wave holds 52, and five of those would take 260."),
    wrong("5", "5 × 50 is only 250, but no wave can hold exactly 50. Round up first."),
    wrong("4.9", "A wave is resident or it is not. What is left over stays empty."),
    wrong("10", "That is the hardware's limit, which takes 24 VGPRs or fewer."),
)

saving = Quiz(
    "With some effort you bring a gfx906 kernel down from 120 VGPRs to 90. What happens to its "
    "occupancy?",
    wrong("It rises by a third", "Occupancy moves in steps, and not in proportion."),
    wrong("It goes from 2 waves to 3", "Three waves need 84 or fewer. Six more to go."),
    right("Nothing", "Every count from 85 to 128 gives 2 waves."),
)

limiter = Quiz(
    "A gfx906 kernel has work-groups of 256 threads, 60 VGPRs and 32 KiB of LDS. Which change "
    "raises its occupancy?",
    wrong(
        "Cutting the VGPRs to 32",
        "The VGPRs already allow 4 waves. But the LDS holds only two work-groups, which is 2 waves "
        "for each SIMD.",
    ),
    wrong(
        "Work-groups of 128 threads, with the same LDS each",
        "Still only two groups fit, and each now brings half as many waves. Occupancy falls to 1.",
    ),
    right(
        "Cutting the LDS to 16 KiB",
        "Four groups then fit, which is 4 waves for each SIMD. The 60 VGPRs allow just that.",
    ),
)

ignored = Quiz(
    "`gemm_tile` has the default work-group size. You add `amdgpu_waves_per_eu(2)`, hoping for 128 "
    "VGPRs on gfx906. What is its budget?",
    right(
        "Still 64",
        "The work-group needs 4 waves on each SIMD. A request for fewer conflicts with that, and "
        "LLVM ignores it.",
    ),
    wrong(
        "128",
        "With 128 each, 2 waves would fit a SIMD, and a group of 1,024 threads could not start.",
    ),
    wrong("There is none: the compiler reports an error", "It compiles, with no message at all."),
)

forcing = Quiz(
    "Forcing `nbody` from 6 waves up to 8 spills a few values. Forcing it to 9 spills a few more. "
    "What would tell you best whether either is worth trying?",
    wrong(
        "The number of spill instructions",
        "One reload in the inner loop runs hundreds of times as often as one outside the loops.",
    ),
    wrong("The bytes of scratch", "That says how much is spilled, and not how often it moves."),
    right(
        "How often the spill instructions run",
        "Weigh each by the frequency of its block. Then time the candidates on a real GPU.",
    ),
)

_KERNELS = {"gfx906": 41, "gfx90a": 100, "gfx1030": 65, "gfx1100": 40}


@exercise(
    "Take `vgpr_file`, `vgpr_granule` and `max_waves` from the table of GPUs.",
    "Round the count up to a whole number of granules, divide the file by that, round down, and "
    "go no higher than `max_waves`.",
)
def predicted(answer: Any) -> Praise:
    if not isinstance(answer, dict) or set(answer) != set(_KERNELS.items()):
        raise Mistake("Keep the dictionary and its four keys, and fill in the values.")
    for name, vgprs in _KERNELS.items():
        gpu = GPUS[name]
        if answer[name, vgprs] != occupancy_by_vgprs(gpu, vgprs):
            raise Mistake(
                f"{vgprs} VGPRs on {name} do not give {answer[name, vgprs]!r} waves. Its file of "
                f"{gpu.vgpr_file} is handed out {gpu.vgpr_granule} at a time, to at most "
                f"{gpu.max_waves} waves. How many does each wave really hold?"
            )
    return "The same rule serves every GPU, with three numbers changed."


def _group_cases() -> Iterator[Case]:
    for gpu in sorted(GPUS.values(), key=lambda each: each.name != "gfx906"):
        for lds in (0, 4096, 20000, 32768, 65536):
            for size in (256, 512, 1024, 768, 192, 320, 128, 100, 64, 32):
                expected = occupancy_by_workgroup(gpu, (size, size), lds)
                label = f"{gpu}, work-groups of {size} threads and {lds} bytes of LDS each"
                yield Case((gpu, size, lds), expected, label)


@exercise(
    "Find the waves in one group, then the number of groups, then the waves on the fullest SIMD.",
    "The number of groups is the least of up to three limits. Leave out the LDS limit if a group "
    "uses none, and the barrier limit if a group is a single wave.",
)
def waves_by_groups(answer: Any) -> Praise:
    return compare(answer, _group_cases())


def _budget_cases() -> Iterator[Case]:
    for name in ("gfx906", "gfx803", "gfx1010", "gfx1030", "gfx1100", "gfx1201"):
        gpu = GPUS[name]
        for waves in (None, *range(1, gpu.max_waves + 1)):
            for size in (1024, 512, 256, 64, 768, 320):
                attributes = {WORKGROUP: f"1,{size}"} | ({WAVES: str(waves)} if waves else {})
                budget = budget_of(gpu, attributes)
                label = f"{gpu}, work-groups of up to {size} and `waves={waves}`"
                why = f"The budget has to let {budget.waves[0]} fit on a SIMD."
                draw = partial(_staircase, gpu, budget.vgprs)
                yield Case((gpu, size, waves), budget.vgprs, label, why, draw)


def _staircase(gpu: Gpu, budget: int, got: object) -> object:
    return plots.staircase(gpu, mark=[budget, got] if isinstance(got, int) else budget)


@exercise(
    "First find the fewest waves that must fit a SIMD. The request counts only if it is no less "
    "than what the work-group needs.",
    "Divide the file by that number, round down to a whole number of granules, and stop at 256.",
)
def vgpr_budget(answer: Any) -> Praise:
    return compare(answer, _budget_cases())


@cache
def _traffic(name: str, mcpu: str) -> dict[int, float]:
    """The estimated stores and reloads of a shipped kernel, for each request that LLVM honours."""
    fn = load(name, mcpu)
    fewest, most = fn.budget.waves
    tallies = {waves: allocate(fn, waves=waves).tallies for waves in range(fewest, most + 1)}
    return {w: each["stores"].weighted + each["reloads"].weighted for w, each in tallies.items()}


def _tuning_cases() -> Iterator[Case]:
    for name, mcpu, allowance in (
        ("saxpy", "gfx906", 0),
        ("saxpy", "gfx1030", 0),
        ("nbody", "gfx906", 0),
        ("nbody", "gfx906", 20),
        ("attention", "gfx908", 0),
    ):
        traffic = _traffic(name, mcpu)
        expected = max(waves for waves, each in traffic.items() if each <= allowance)
        table = tables.Table({"traffic": traffic}).rename_axis("waves")
        label = f"`{name}` on {mcpu} with an allowance of {allowance}"
        yield Case((load(name, mcpu), allowance), expected, label, draw=partial(_first, table))


def _first(shown: object, _: object) -> object:
    return shown


@exercise(
    "`fewest, most = fn.budget.waves` gives the requests that LLVM would honour. Both ends count.",
    "Try them from the most downwards, and return the first whose traffic is within the allowance.",
)
def best_waves(answer: Any) -> Praise:
    passed = compare(answer, _tuning_cases())
    fn = load("attention", "gfx908")
    waves = answer(fn, 0)
    results = {"as compiled": allocate(fn), f"waves={waves}": allocate(fn, waves=waves)}
    return (
        f"{passed} On gfx908 your tuner finds waves for `attention` with no spill at all, since "
        "the allocator moves values into AGPRs. It pays in copies, which `traffic` does not count.",
        tables.compare(results),
    )
