"""Exercises and quizzes for chapter 17, Beat greedy."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations_with_replacement, permutations
from numbers import Real
from random import Random
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise, short
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.course.scoreboard import scoreboard
from amdgpu_ra.ir.function import Function
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.policies import Policies, Waiting
from amdgpu_ra.result import Result
from amdgpu_ra.target.occupancy import round_up
from amdgpu_ra.views import pictures

merit = Quiz(
    "Three allocations of one kernel allow the same number of waves. Which is best by this order?",
    wrong("60 VGPRs, one reload, no copies", "Spill cost comes first, and the others have none."),
    wrong("64 VGPRs, no spills, no copies", "It has the fewest copies, but registers come first."),
    right(
        "62 VGPRs, no spills, ten copies",
        "It ties with the 64 on spills and waves, and wins on registers. The copies are never "
        "looked at, which should make you a little uneasy.",
    ),
)

triples = Quiz(
    "Both triples must start at an even register. How many VGPRs does the function need?",
    wrong("6", "That is the pressure. After `v[0:2]`, the second triple cannot start at `v3`."),
    right("7", "`v[0:2]` and `v[4:6]`, with `v3` idle between them."),
    wrong("8", "Each triple wastes a register only if another tuple comes after it."),
)

proof = Quiz(
    "A kernel's bound is 18. After an hour, the search's best is 19. What do we know?",
    wrong("18 can be reached, given longer", "A lower bound need not be reachable at all."),
    wrong("19 is the optimum", "A search that finds nothing has proved nothing."),
    right("The optimum is 18 or 19", "The bound rules out 17, and the search has shown a 19."),
)

victim = Quiz(
    "A loop runs 32 times, and is one register short. Which value is cheapest to keep in memory?",
    wrong(
        "One that the loop reads once, as far as can be from the crowded row",
        "That is a reload on every trip: 32 of them, and a store.",
    ),
    wrong(
        "The loop's running sum, which is touched by only one instruction",
        "That instruction reads and writes it, so every trip has a reload and a store.",
    ),
    right(
        "One that the loop never touches, but that five instructions read just after it",
        "One store before the loop and one reload after it, which all five reads can share.",
    ),
)


def _fewest(widths: tuple[int, ...]) -> int:
    """Try every order, and put each value as low as it may go."""

    def top(order: tuple[int, ...]) -> int:
        used = 0
        for width in order:
            used = round_up(used, 2 if width > 1 else 1) + width
        return used

    return min(map(top, set(permutations(widths))))


@exercise(
    "Which tuples leave a hole behind them? What can fill it? Does the last tuple need one?",
    "Count the odd tuples, less one. Each single fills one of those holes.",
)
def needed(answer: Any) -> Praise:
    crowds = (each for n in range(6) for each in combinations_with_replacement((1, 2, 3, 5), n))
    return compare(answer, (Case((list(each),), _fewest(each)) for each in crowds))


@exercise(
    "In `transpose`, the wide ranges are the hard ones. Keep them first, and vary the rest.",
    "Among ranges of one width, try going from the end of the function backwards.",
)
def priority(answer: Any) -> Praise:
    def number(waiting: Waiting) -> float:
        got = answer(waiting)
        if not isinstance(got, Real):
            raise Mistake(
                f"For `{waiting.reg}` you return `{short(got)}`, and a priority is one number. "
                "To rank by two things, multiply the first by 1,000,000 and add the second."
            )
        return float(got)

    table = scoreboard(yours=Policies(priority=number))
    wins = int((table["yours"] < table["greedy"]).drop("total").sum())
    if wins < 2:
        raise Mistake(f"That beats greedy on {wins} of the kernels, and we asked for 2.", table)
    return f"That beats greedy on {wins} kernels. Now look at the total.", table


@cache
def _in_order(fn: Function, order: tuple[str, ...]) -> Result:
    def rank(waiting: Any) -> float:
        return -order.index(str(waiting.reg)) if str(waiting.reg) in order else 0

    return allocate(fn, policies=Policies(priority=rank))


def _over(fn: Function, cap: int, order: list[str]) -> list[str]:
    result = _in_order(fn, tuple(order))
    places = {name: result.register_of(name) for name in order}
    return [name for name, at in places.items() if at and at.index + at.width > cap]


@exercise(
    "Each round calls `place` once. If nothing is left over, you are done.",
    "The next order is the left-over names, followed by all the others as they were.",
)
def squeak(answer: Any) -> Praise:
    fn = load("mixed")
    names = [str(reg) for reg, each in fn.classes.items() if each.kind == "vgpr"]
    order = answer(names.copy(), partial(_over, fn, 4), 5)
    if order is None:
        raise Mistake("You give up on 4 VGPRs, but the squeaky wheel fits them within 5 rounds.")
    if not isinstance(order, list) or sorted(order) != sorted(names):
        raise Mistake(f"For 4 VGPRs you return `{short(order)}`. We need each name exactly once.")
    picture = pictures.live_ranges(_in_order(fn, tuple(order)), file="vgpr", slots=False)
    if left := _over(fn, 4, order):
        raise Mistake(f"In your order, `{', '.join(left)}` still ends above `v3`.", picture)
    if answer(names.copy(), partial(_over, fn, 3), 5) is not None:
        raise Mistake("No order fits 3 VGPRs, as the pressure is 4. Return `None` for that.")
    return "Your order fits `mixed` into 4 VGPRs.", picture


def _least_loads(reads: str, registers: int) -> int:
    """Follow every choice of victim at once."""
    costs = {frozenset[str](): 0}
    for name in reads:
        after: dict[frozenset[str], int] = {}
        for held, cost in costs.items():
            has_room = name in held or len(held) < registers
            for kept in [held] if has_room else [held - {each} for each in held]:
                new, total = kept | {name}, cost + (name not in held)
                after[new] = min(after.get(new, total), total)
        costs = after
    return min(costs.values())


def _read_cases() -> Iterator[Case]:
    random = Random(17)
    longer = [("".join(random.choices("abcdef", k=n)), 2 + n % 3) for n in range(6, 30)]
    for reads, registers in [("aba", 2), ("aba", 1), ("abca", 2), ("abcabc", 2), *longer]:
        yield Case((reads, registers), _least_loads(reads, registers))


@exercise(
    "Keep a set of the names that are in registers. Only a name that is not in it costs a load.",
    "`reads.find(name, at)` is the next read. It gives -1 for never, which is furthest of all.",
)
def loads(answer: Any) -> Praise:
    return (
        f"{compare(answer, _read_cases())} We tried every choice of victim, and none does better."
    )
