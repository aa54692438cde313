"""Exercises and quizzes for chapter 07, Eviction."""

from collections import deque
from collections.abc import Iterator
from itertools import product
from math import inf, isclose
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise, short
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.events import Evicted, EvictionCost, EvictionWeighed, Verdict, Weighed
from amdgpu_ra.regalloc.policies import Policies, Usage, never_split
from amdgpu_ra.result import Result
from amdgpu_ra.views import plots, tables
from amdgpu_ra.views.listing import listing

cheapest = Quiz(
    "Which value is the cheapest to keep in memory?",
    wrong(
        "`%x`, which is mentioned only twice",
        "One of those is in the loop. A store and 8 reloads make a traffic of 9.",
    ),
    wrong(
        "`%scaled`, which lives for only two instructions",
        "It would be stored and reloaded on each of 8 trips, for a traffic of 16.",
    ),
    right(
        "`%late`, which lives the longest",
        "One store before the loop and one reload after it make a traffic of 2.",
    ),
    wrong(
        "`%term`, which has its turn when the registers are full",
        "Coming last is no reason to lose. Besides, it needs a register to be stored from.",
    ),
)

detour = Quiz(
    "`%late` is ten times lighter than `%scaled`. Why does `%term` evict `%scaled`?",
    wrong("`%late` is not in its way", "`%late` is live all round the loop, so the two interfere."),
    wrong(
        "A local range may not evict a global one",
        "It may. At the very next step the local `%scaled` evicts `%late`.",
    ),
    right(
        "`%late` is in the register that its hint names",
        "Moving it would bring back a copy, and greedy counts that before it looks at weights.",
    ),
    wrong("The last to arrive is the first to go", "The matrix does not record who came when."),
)

anyone = Quiz(
    "What will happen to `polynomial` in 3 VGPRs under this policy?",
    wrong(
        "The allocator will never finish",
        "It would not, if the policy had the last word. But a rule that ignores weights is "
        "applied first.",
    ),
    wrong(
        "The code will compute wrong answers",
        "A victim leaves the matrix before the winner enters it, so no register is ever shared.",
    ),
    right(
        "It will finish, but may spill the wrong value",
        "Weights make the result good. Something else makes sure that there is one.",
    ),
)

jam = Quiz(
    "The triple is wider, so it goes first and takes `v[0:2]`. What is free for the pair?",
    wrong("`v[3:4]`", "Those two are empty, but a pair must start at an even register."),
    wrong("`v[4:5]`", "A budget of 5 ends at `v4`."),
    right("Nothing", "Its only places are `v[0:1]` and `v[2:3]`, and the triple is in both."),
)

fatal = Quiz(
    "`gemm_tile` has a peak pressure of 83. What happens if we allow it 16 VGPRs?",
    wrong(
        "It runs out of registers",
        "Values that are only passing by can all be in memory. What must fit is the operands of "
        "one instruction.",
    ),
    right(
        "It compiles, with a great deal of spilling",
        "No one instruction needs more than 16, and everything else can wait in scratch.",
    ),
    wrong(
        "The allocator raises the budget", "The budget is a promise, and greedy never breaks it."
    ),
)


@exercise(
    "Go through the instructions that mention the value. Each counts 1 for reading and 1 for "
    "writing, times its block's frequency.",
    "`bb.1` can leave the loop. Of the two values written there, which is live out of it? All "
    "that the instruction counts for that value is tripled, the read as well as the write.",
)
def accesses(answer: Any) -> Praise:
    result = allocate(load("weight_puzzle"))
    expected = {str(each.usage.reg): each.usage.accesses for each in result.trace.of(Weighed)}
    if not isinstance(answer, dict) or set(answer) != set(expected):
        raise Mistake("The answer is a dictionary with a number for each of the four names.")
    for name in sorted(expected, key=expected.__getitem__):
        got = answer[name]
        if not isinstance(got, int | float) or not isclose(got, expected[name], abs_tol=0.01):
            raise Mistake(
                f"`{name}` does not have {short(got)} accesses. For each marked row, would it need "
                "a reload, a store or both? How often does the row run? Does the third rule apply?",
                listing(result.before, mark=name),
            )
    return "Here are the weights that follow from them.", tables.weights(result)


Occupants = list[list[tuple[float, bool]]]


def _choice(weight: float, occupants: Occupants, why: str = "") -> Case:
    costs = {
        number: EvictionCost(sum(hinted for _, hinted in held), max(held)[0])
        for number, held in enumerate(occupants)
    }
    allowed = [number for number, cost in costs.items() if cost.weight < weight]
    return Case((weight, occupants), min(allowed, key=costs.__getitem__, default=None), why=why)


def _choice_cases() -> Iterator[Case]:
    yield _choice(5, [[(3, False)], [(1, False)]], "The lighter victim is the cheaper.")
    yield _choice(5, [[(5, False)]], "An equal weight is not enough.")
    yield _choice(5, [[(1, False), (6, False)]], "Every occupant has to be lighter.")
    yield _choice(5, [[(1, True)], [(4, False)]], "Broken hints count before weights.")
    yield _choice(5, [[(3, False)], [(2, False), (2, False)]], "Only the heaviest victim counts.")
    yield _choice(5, [[(1, True), (1, True)], [(4, True)]], "Two broken hints are worse than one.")
    yield _choice(5, [[(2, False)], [(2, False)]], "A tie goes to the earlier register.")
    singles: Occupants = [[each] for each in product((1, 2, 4), (False, True))]
    rows = singles + [one + other for one, other in product(singles[:3], singles[3:])]
    for weight, one, other in product((2, 3, inf), rows, rows):
        yield _choice(weight, [one, other])


@exercise(
    "For each register, work out the number of hints that would break and the heaviest weight. "
    "Pass over the register if that weight is not below the newcomer's.",
    "Python compares tuples item by item, so `min` of `(hints, heaviest, number)` does the rest.",
)
def cheapest_register(answer: Any) -> Praise:
    return compare(answer, _choice_cases())


def _cascade_cases() -> Iterator[Case]:
    yield Case((0, 0, 1), 1, why="A range with no number takes the fresh one.")
    yield Case((1, 1, 2), None, why="A victim must not evict the range that evicted it.")
    yield Case((1, 0, 3), 1, why="A range that has a number keeps it, and hands it on.")
    yield Case((0, 2, 3), 3, why="A fresh number is higher than any other.")
    yield Case((1, 2, 3), None, why="An older cascade cannot undo a newer one.")
    rules = Policies(should_evict=lambda contest: True, may_split=never_split)
    numbers: dict[VirtReg | None, int] = {}
    fresh = 1
    for event in allocate(load("stencil"), vgprs=10, policies=rules).trace:
        # Only an unspillable range can be urgent, which the exercise leaves aside.
        if isinstance(event, EvictionWeighed) and event.weight < inf:
            for option in event.options:
                contest = numbers.get(event.reg, 0), numbers.get(option.victim, 0), fresh
                if option.verdict is Verdict.CASCADE:
                    yield Case(contest, None)
                elif option.register is event.chosen:
                    yield Case(contest, event.cascade)
        elif isinstance(event, Evicted):
            numbers[event.winner] = numbers[event.victim] = event.cascade
            fresh = max(fresh, event.cascade + 1)


def _musical_chairs(referee: Any) -> tables.Table:
    """Three ranges that all interfere, two registers, and no weights."""
    holders, numbers = ["%a", "%b"], {"%a": 0, "%b": 0, "%c": 0}
    queue = deque(["%c"])
    turns: list[list[object]] = []
    while queue and len(turns) < len(numbers) ** 2:
        name, fresh = queue.popleft(), max(numbers.values()) + 1
        outcome = "may evict nobody"
        for at, holder in enumerate(holders):
            if number := referee(numbers[name], numbers[holder], fresh):
                numbers[name] = numbers[holder] = number
                holders[at], outcome = name, f"evicts {holder}"
                queue.append(holder)
                break
        turns.append([f"{name} {outcome}", *holders, *numbers.values()])
    columns = ["turn", "v0", "v1", *(f"number of {name}" for name in numbers)]
    return tables.Table(turns, columns=columns)


@exercise(
    "The newcomer fights with its own number, or with the fresh one if it has none.",
    "That number must be strictly higher than the occupant's.",
)
def cascade(answer: Any) -> Praise:
    passed = compare(answer, _cascade_cases())
    return f"{passed} With you as referee, the fight ends.", _musical_chairs(answer)


def _traffic(result: Result) -> int:
    return round(result.tallies["stores"].weighted + result.tallies["reloads"].weighted)


@exercise(
    "Only the order of the weights matters, so scaling LLVM's formula changes nothing. Change the "
    "balance between accesses and size.",
    "Here it pays to give up long ranges sooner than LLVM does. Divide by a power of the size.",
)
def spill_weight(answer: Any) -> Praise:
    if not callable(answer):
        raise Mistake(f"The answer must be a function, not `{short(answer)}`.")

    some = next(iter(load("polynomial").classes))
    idle, busy = (answer(Usage(some, count, 160, False, False)) for count in (2.0, 200.0))
    if not busy > idle:
        raise Mistake(
            f"At the same size, you give 2 accesses a weight of {idle:.3g}, and 200 a weight of "
            f"{busy:.3g}. The busier range costs more to spill, so it must be the heavier."
        )

    def both(name: str, vgprs: int | None) -> tuple[Result, Result]:
        fn = load(name, "gfx906")
        mine = allocate(fn, vgprs=vgprs, policies=Policies(spill_weight=answer))
        return mine, allocate(fn, vgprs=vgprs)

    mine, llvms = both("polynomial", 3)
    if _traffic(mine) > _traffic(llvms):
        raise Mistake(
            f"`polynomial` has a traffic of {_traffic(mine)} with your weights, and "
            f"{_traffic(llvms)} with LLVM's. `%late` should be the lightest.",
            listing(mine, mark="spills"),
        )
    mine, llvms = both("gemm_tile", None)
    scores = f"`gemm_tile` has a traffic of {_traffic(mine)}, against LLVM's {_traffic(llvms)}."
    if _traffic(mine) >= _traffic(llvms):
        raise Mistake(f"{scores} It has to be lower.", plots.pressure(mine))
    others = ("stencil", 10), ("image_filter", 14), ("nbody", 24), ("nbody", 32)
    table = tables.Table(
        [list(map(_traffic, both(name, vgprs))) for name, vgprs in others],
        index=[f"{name} in {vgprs} VGPRs" for name, vgprs in others],
        columns=["your traffic", "LLVM's"],
    )
    return f"{scores} Does your rule win elsewhere too?", plots.pressure(mine), table
