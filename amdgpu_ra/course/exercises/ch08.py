"""Exercises and quizzes for chapter 08, Splitting."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, pairwise, product
from math import inf, isclose
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc import policies
from amdgpu_ra.regalloc.policies import Policies, never_split
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed
from amdgpu_ra.verify.checker import find_faults
from amdgpu_ra.views import tables
from amdgpu_ra.views.listing import listing

_UNSPLIT = Policies(may_split=never_split)

pressure = Quiz(
    "The peak pressure of `bursts` is 4. What is it just after `%a` has been cut into three "
    "pieces, before any of them is spilled?",
    wrong("3", "The idle piece is still live beside `%row`. It takes a spill to lower the peak."),
    right(
        "4",
        "Wherever `%a` was live, exactly one of its pieces is. Splitting changes which decisions "
        "can be made, and not how many values there are.",
    ),
    wrong("6", "The pieces follow one another. Each ends at the copy where the next begins."),
)

seats = Quiz(
    "No row has more than two values live. What does `%a` need, to fit in 2 VGPRs?",
    wrong(
        "Nothing: it can have `v1`",
        "Row 4 writes `v1`, and row 5 still reads `%a`. It would be overwritten.",
    ),
    wrong(
        "A store and a reload",
        "That would work, but at rows 2 and 3 both registers are free, so memory is not needed.",
    ),
    wrong(
        "A higher weight, so that it can evict",
        "A register that the code names cannot be cleared by any weight.",
    ),
    right("One copy", "It can start in `v1`, and move to `v0` once that is free."),
)

waiting = Quiz(
    "Why does a range wait for all the others before it is split?",
    right(
        "So that the cut can be fitted to what is really in the way",
        "The careful splits look at which ranges hold each register, and where. Until the others "
        "are placed, a stretch that looks free may be about to fill.",
    ),
    wrong(
        "So that its weight has time to grow",
        "Waiting changes a range's place in the queue. Its weight stays as it was.",
    ),
    wrong(
        "So that it can try to evict once more",
        "A range in stage `SPLIT` may take a free register, but does not try to evict.",
    ),
)

window = Quiz(
    "A range has three uses on consecutive rows, and one more 50 rows later. Every register holds "
    "some light range throughout. Which window has the highest estimate?",
    wrong(
        "The first two uses",
        "It is the shortest, but the third use adds a whole instruction for only 16 more size.",
    ),
    right(
        "The first three uses",
        "With the copy out, that is 4 instructions in a size of 48. Density is what wins.",
    ),
    wrong(
        "The last three uses",
        "With the copy in, it also has 4 instructions, but they are spread over 50 rows and more.",
    ),
    wrong("All four uses", "That is the range itself, which has just failed. It is never offered."),
)

two_uses = Quiz(
    "Why would it be pointless to split this `%a` on gfx906?",
    wrong(
        "A range can be cut only between two of its reads",
        "A copy can go anywhere that the value is live, such as straight after the write.",
    ),
    wrong(
        "`%a` is too light to be worth splitting",
        "Light ranges are the ones that get split, since they are the ones that lose.",
    ),
    right(
        "Spilling it whole already costs just one store and one reload",
        "Some piece would still cross `%row` and be spilled, at the very same price.",
    ),
)

in_a_loop = Quiz(
    "Suppose that `bb.2` were a loop, branching back to its own top. Where would a block split "
    "leave the reload of `%a`?",
    wrong(
        "Once, above the loop",
        "That would be best, but a block's piece starts at its first use, inside the block.",
    ),
    right(
        "Inside the loop, once on each trip",
        "The three reads share it, but every trip pays. To do better, a split has to look at "
        "several blocks together, which is what chapter 09 is for.",
    ),
    wrong(
        "Inside the loop, three times on each trip",
        "That is spilling whole. The block's three reads share one piece, and so one reload.",
    ),
)


@exercise(
    "Spilled whole, `%a` is reloaded once for each instruction that reads it.",
    "A 64-bit load leaves one of the three registers free, and a 96-bit load leaves none. Reads "
    "with no full row between them can share a piece.",
)
def reloads(answer: Any) -> Praise:
    fn = load("two_crowds")
    results = {"whole": allocate(fn, vgprs=3, policies=_UNSPLIT), "split": allocate(fn, vgprs=3)}
    if not isinstance(answer, dict) or answer.keys() != results.keys():
        raise Mistake("The answer is a dictionary with a number for `whole` and one for `split`.")
    advice = {
        "whole": "The spiller does not look for free registers. Count the rows that read `%a`.",
        "split": "At which rows must `%a` be out of the registers? Once it is back, it may stay.",
    }
    for name, result in results.items():
        if answer[name] != result.tallies["reloads"].number:
            raise Mistake(f"`{name}` is not {answer[name]!r}. {advice[name]}")
    return "Greedy finds those cuts too.", listing(results["split"], mark="spills")


@exercise(
    "`%a` must be in `v1` while `$vgpr0` is live, and in `v0` while `$vgpr1` is.",
    "It has to move twice: before `$vgpr1` is written, and again before `$vgpr0` is. After each "
    "copy, no line may mention the old name, or the old piece stays live.",
)
def by_hand(answer: Any) -> Praise:
    if not isinstance(answer, str) or not answer.strip():
        raise Mistake("The answer is the function's MIR, in a string.")
    fn = load("two_moves")
    result = allocate(parse(answer), vgprs=2, policies=_UNSPLIT)
    if faults := find_faults(fn, result.after):
        raise Mistake(f"That is no longer the same function. In {faults[0]}", listing(result))
    if result.spills:
        raise Mistake(
            "Something is still spilled. Is one of your pieces live both where the code holds "
            "`v0` and where it holds `v1`?",
            listing(result, mark="spills"),
        )
    counts = f"You need {result.copies} copies, and greedy {allocate(fn, vgprs=2).copies}."
    return f"Nothing is spilled. {counts}", listing(result, mark="COPY")


def _gap_case(uses: list[int], holders: list[tuple[int, int, float]], why: str = "") -> Case:
    at_row = {row: weight for first, last, weight in holders for row in range(first, last + 1)}
    gaps = [max(at_row.get(row, 0) for row in range(a, b + 1)) for a, b in pairwise(uses)]
    return Case((uses, holders), gaps, why=why)


def _gap_cases() -> Iterator[Case]:
    uses = [0, 3, 6]
    yield _gap_case(uses, [], "A gap in which the register is free weighs 0.")
    yield _gap_case(uses, [(4, 5, 0.5)])
    yield _gap_case(uses, [(3, 3, 0.5)], "A holder at a use counts on both sides of it.")
    yield _gap_case(uses, [(1, 1, 0.5), (2, 2, 0.25)], "Only the heaviest holder counts.")
    yield _gap_case([2, 4], [(0, 9, inf)], "A holder can cover a gap with neither end in it.")
    spans = list(combinations_with_replacement(range(9), 2))
    for one, other in product(spans, spans):
        if one[1] < other[0]:
            yield _gap_case([1, 2, 5, 7], [(*one, 0.25), (*other, 0.5)])


@exercise(
    "`zip(uses, uses[1:])` gives the two ends of each gap.",
    "A holder counts in a gap if it starts no later than the gap's end, and ends no earlier than "
    "its start. `max` takes a `default=`.",
)
def gap_weights(answer: Any) -> Praise:
    return compare(answer, _gap_cases())


def _is_close(got: Any, expected: float) -> bool:
    return isinstance(got, int | float) and isclose(got, expected, rel_tol=1e-6)


@exercise(
    "It is the formula under *Could a window win?*.",
    "The size is padded by 25 instructions, and an instruction is 16 long.",
)
def window_weight(answer: Any) -> Praise:
    inputs = product((1.0, 8.0, 0.5), (4, 3, 9), (48, 32, 800))
    cases = (Case(each, policies.window_weight(*each)) for each in inputs)
    passed = compare(answer, cases, _is_close)
    result = allocate(
        load("transpose", "gfx906"), vgprs=16, policies=Policies(window_weight=answer)
    )
    rows = [
        (str(event.reg), len(event.uses), best.register.short, *best[1:])
        for event in result.trace.of(LocalSplitWeighed)
        if (best := event.chosen)
    ]
    columns = ["range", "uses", "register", "first", "last", "your estimate", "obstacle"]
    count = result.tallies["reloads"].number
    message = f"{passed} Your rule chose these windows, and `transpose` has {count} reloads."
    return message, tables.Table(rows, columns=columns)
