"""Exercises and quizzes for chapter 16, Your own kernel."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.explain.diagnosis import diagnose
from amdgpu_ra.explain.figures import figures_of
from amdgpu_ra.explain.spills import Cause
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.views.explanation import explain
from amdgpu_ra.views.what_if import sweep

smarter = Quiz(
    "The peak is 83 dwords and the budget is 64 VGPRs. You may give greedy any policy you like. "
    "What is the most that you could gain?",
    wrong(
        "No spills at all",
        "At the peak, 19 dwords have no register to be in. Running sums cannot be recomputed, so "
        "something must go to memory, whoever chooses.",
    ),
    right(
        "Fewer or cheaper spills",
        "Pressure says how much must leave. The allocator chooses which values, and where their "
        "stores and reloads go.",
    ),
    wrong("Nothing", "Greedy spilled more dwords than it had to, and some of them are busy ones."),
)

unused = Quiz(
    "A value at the peak is marked `unused`: the loop neither reads nor writes it. What does it "
    "cost to spill?",
    wrong("Nothing, since it is dead", "It is live, because something after the loop reads it."),
    wrong(
        "A store and a reload on each trip",
        "That is the price for a `carried` value, which each trip reads and then writes.",
    ),
    wrong("A reload on each trip", "That is the price for a value that is `only read`."),
    right(
        "One store before the loop and one reload after it",
        "So these are the cheapest to lose, and the easiest to remove from the source: compute "
        "them after the loop.",
    ),
)

cliff = Quiz(
    "`nbody` needs 39 VGPRs and runs 6 waves. You ask for 7 waves, then 8, then 9. How does the "
    "estimated cost of its spill code grow?",
    wrong(
        "Steadily, with each register that it loses",
        "Registers are not worth the same. Greedy gives up the lightest ranges first.",
    ),
    right(
        "Hardly at all, and then by hundreds of times",
        "Values that only pass through the loops go first. When those run out, spill code moves "
        "into the inner loop.",
    ),
    wrong(
        "Steeply at first, and then less",
        "The first values to go are the cheapest, so it is the later ones that hurt.",
    ),
)

quiet = Quiz(
    "A gfx90a kernel takes 55 VGPRs when it has room. With a budget of 24, it still has no spill "
    "code and no scratch. How?",
    right(
        "Values wait in AGPRs, and are copied in and out",
        "Splitting widens a piece's class so that it can take an AGPR. The price is in copies, "
        "which no spill counter shows.",
    ),
    wrong("Values share registers", "Only values that are not live at once can do that."),
    wrong(
        "The allocator went over its budget",
        "It never does. If nothing else works, it stops with an error.",
    ),
)

trust = Quiz(
    "`explain` says that `llc` gives the same code for the same MIR. Your own build reports a few "
    "more spills. What is the likeliest reason?",
    wrong(
        "Greedy is random",
        "It is deterministic. The same input to the same compiler gives the same code.",
    ),
    wrong(
        "Your GPU has fewer registers free when the kernel runs",
        "Registers are allocated when the kernel is compiled, with no GPU in sight.",
    ),
    right(
        "Your build gave greedy different input",
        "Another LLVM version or other flags change the schedule. Even LLVM 22 can allocate "
        "differently when it is resumed from MIR.",
    ),
)

_PATIENTS = {"nbody": 32, "call": 40, "stencil": 14}


@exercise(
    "Compare each peak with its budget first. If the peak is higher, you need look no further.",
    "Chapter 03 showed that a peak can fit and its tuples still not. What else can take registers "
    "away from a value?",
)
def predicted(answer: Any) -> Praise:
    if not isinstance(answer, dict) or set(answer) != set(_PATIENTS):
        raise Mistake(f"Give a dictionary with the keys {', '.join(_PATIENTS)}.")
    names = [each.value for each in Cause]
    for name, vgprs in _PATIENTS.items():
        if answer[name] not in names:
            raise Mistake(f"`{answer[name]!r}` is not a cause. Choose from {', '.join(names)}.")
        found = explain(with_budget(load(name, "gfx906"), vgprs=vgprs), advise=False, llc=False)
        if answer[name] != found.facts.spills[0].cause.value:
            peak = found.facts.demand.vector.peak
            raise Mistake(
                f"Not for `{name}`. Its peak is {peak} and its budget {vgprs}. Is that enough to "
                "force a spill? If not, does it make a call, or name registers? And if it does "
                "neither, what is left?"
            )
    return "All three are right, and each needs a different cure."


@exercise(
    "`result.after.blocks` are the blocks, each with its `index` and `instructions`.",
    '`overhead_kind` gives `None` for ordinary work and `"copies"` for a copy. Count the rest.',
)
def spill_cost(answer: Any) -> Praise:
    def cases() -> Iterator[Case]:
        for name, vgprs, why in (
            ("saxpy", None, "It has copies, but those are not spill code."),
            ("transpose", 20, ""),
            ("nbody", 28, "Spill code in a loop counts once for each trip."),
            ("uniforms", None, "Stores and reloads of SGPRs count too."),
        ):
            result = allocate(load(name, "gfx906"), vgprs=vgprs)
            label = f"`{name}` with {result.before.budget.vgprs} VGPRs"
            yield Case((result,), figures_of(result).spill_cost, label, why)

    return compare(answer, cases(), lambda got, expected: abs(got - expected) < 0.01)


@exercise(
    "`ra.allocate(fn, vgprs=n).spills` counts the stores and reloads with a budget of `n`.",
    "Nothing below the peak, `ra.pressure(fn).vgpr.max()`, is worth trying. Go up from there.",
)
def fewest_vgprs(answer: Any) -> Praise:
    def fewest(fn: Function) -> int:
        peak = diagnose(fn, advise=False, llc=False).demand.vector.peak
        return next(n for n in count(peak) if not allocate(fn, vgprs=n).spills)

    why = "Start at the peak, and go up until nothing spills."
    kernels = {name: load(name, "gfx906") for name in ("saxpy", "stencil", "transpose")}
    # With room to spare, this one ends with more registers than it needs.
    kernels["image_filter"] = load("image_filter", "gfx1010")
    cases = (Case((fn,), fewest(fn), f"`{name}`", why) for name, fn in kernels.items())
    praise = compare(answer, cases)
    shown = sweep(kernels["transpose"], vgprs=range(20, 25), progress=False)
    return f"{praise} This is the search on `transpose`:", shown.plot()


@exercise(
    "First keep the rows with `in_loops == 0`, and then those of them with the most `waves`.",
    "`table.cost.idxmin()` gives the label of the first row with the lowest cost.",
)
def shortlist(answer: Any) -> Praise:
    def cases() -> Iterator[Case]:
        for name, knob, values, why in (
            ("nbody", "waves", [6, 8, 9], "Spill code outside loops is allowed."),
            ("transpose", "vgprs", [20, 24, 21], "Of rows with equal waves, take the cheapest."),
            ("uniforms", "waves", [8], "Every row has spill code in a loop."),
        ):
            axes: dict[str, Any] = {knob: values}
            table = sweep(load(name, "gfx906"), progress=False, **axes).table()
            cool = table[table.in_loops == 0].sort_values(
                ["waves", "cost"], ascending=[False, True]
            )
            best = cool.index[0] if len(cool) else None
            yield Case((table,), best, f"a sweep of `{name}`", why, partial(_itself, table))

    return compare(answer, cases())


def _itself(table: object, _: object) -> object:
    return table
