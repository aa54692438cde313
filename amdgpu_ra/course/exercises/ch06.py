"""Exercises and quizzes for chapter 06, Greedy: queue and assignment."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from amdgpu_ra.analysis.intervals import LiveInterval
from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise, short
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.events import Dequeued, Fixed, Searched
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.views import pictures, tables
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.stepper import step

first = Quiz(
    "Which of these is the first to leave the VGPR queue?",
    wrong("`%sum`, the busiest", "Priority takes no account of how often a range is used."),
    wrong(
        "`%x`, the first to be written",
        "The order of the code is for local ranges. `%x` crosses from one block to another.",
    ),
    right(
        "`%late`, which the loop never uses",
        "Like `%x`, it is a copy of a known register, global, and one dword. It is the longer.",
    ),
    wrong("`%term`, the shortest", "Short local ranges are the easiest to fit in, so they wait."),
)

relay = Quiz(
    "Which register will `%y` get?",
    wrong("`v0`", "That is the first of its class, and it is free. But hints are tried before it."),
    right("`v2`", "`%z` is placed earlier, in its hint `v2`. The hint of `%y` then leads there."),
    wrong("`v3`", "`%y` is computed from `%x`, but only a `COPY` makes a hint."),
)

both = Quiz(
    "How many of the two copies will be left?",
    wrong(
        "None",
        "Then `%old` and `%new` would share `v0`, and the addition would destroy `%old`.",
    ),
    right(
        "One",
        "`%old` gets `v0`. `%new` would like it too, but the two interfere, so its copy stays.",
    ),
    wrong("Both", "Nothing keeps `%old` from staying in `v0`, where its value arrives."),
)

aligned = Quiz(
    "On gfx90a, `%at` takes `v0` as before, and `%pair` is next. Where does it go?",
    wrong("`v[0:1]`", "`%at` is read by the last store, so it is in `v0` all the while."),
    wrong("`v[1:2]`", "Those dwords are free, but that pair is not in its allocation order."),
    right("`v[2:3]`", "It is the first even pair that is free. `v1` is left as a gap."),
    wrong("`v[4:5]`", "`%b` and `%c` are still in the queue, so nothing is in `v2` yet."),
)

neighbours = Quiz(
    "There are 8 VGPRs, and a tuple of 4 may start anywhere. How few single dwords, badly "
    "placed, can leave it no room?",
    wrong("1", "Wherever that one is, there are at least 4 free dwords on one side of it."),
    right("2", "In `v2` and `v5`, say. Six registers are free, and no more than two in a row."),
    wrong("5", "That leaves too few in total. But the tuple can be shut out long before then."),
    wrong("8", "That is the answer for a single dword, and is what plain colouring assumes."),
)

Segments = list[tuple[int, int]]
KERNELS = "saxpy", "transpose", "stencil", "gemm_tile_bounded"


@exercise(
    "The pair goes first, by its class. The others are local, and go in the order of the code.",
    "Draw a column for each register, and put the pair in first. Its `sub1` is last read a row "
    "before its `sub0`.",
)
def registers(answer: Any) -> Praise:
    result = allocate(load("queue_puzzle"))
    queue = [event.reg for event in result.trace.of(Dequeued)]
    if not isinstance(answer, dict) or set(answer) != set(map(str, queue)):
        raise Mistake("The answer is a dictionary with a register for each of the six names.")
    for reg in queue:
        got = str(answer[str(reg)]).replace(" ", "")
        if got != result.assignment[reg].short:
            raise Mistake(
                f"`{reg}` does not get `{got}`. Which ranges have had their turn before it? "
                "Which is the lowest register that they leave free for the whole of its life?",
                listing(result.before, mark=str(reg)),
            )
    return "That is greedy's assignment.", pictures.live_ranges(result, subranges=True, slots=False)


class _Placed(NamedTuple):
    """One turn of a run in which every range found a free register, as plain data."""

    name: str
    priority: float
    parts: list[Segments]
    order: list[int]
    number: int
    found: int | None


def _parts(interval: LiveInterval) -> list[Segments]:
    return [
        [
            (start.number, end.number)
            for lanes, part in interval.parts.items()
            if lanes >> 2 * dword & 3
            for start, end in part.spans()
        ]
        for dword in range(interval.reg.width)
    ]


def _turns(name: str) -> list[_Placed]:
    result = allocate(load(name, "gfx906"))
    intervals = result.runs[-1].intervals
    priorities = {event.reg: event.priority for event in result.trace.of(Dequeued)}
    turns = []
    for event in result.trace.of(Searched):
        reg, found = event.reg, event.found
        if found and found.file == "vgpr":
            usable = [
                register.index
                for register in event.order.registers
                if not isinstance(event.blockers.get(register), Fixed)
            ]
            parts = _parts(intervals[reg])
            turns.append(_Placed(str(reg), priorities[reg], parts, usable, reg.number, found.index))
    return turns


def _search_cases() -> Iterator[Case]:
    one, two = [[(2, 6)]], [[(2, 6)], [(2, 6)]]
    yield Case((one, [0, 1], [[], []]), 0)
    yield Case((one, [0, 1], [[(0, 4)], []]), 1)
    yield Case((one, [0, 1], [[(0, 2), (6, 8)], []]), 0, why="A segment excludes its end.")
    yield Case((one, [1, 0], [[], []]), 1, why="The order may start with a hint.")
    yield Case((one, [0], [[(3, 4)]]), None, why="Nothing in the order is free.")
    yield Case(([[(0, 2), (6, 8)]], [0, 1], [[(3, 5)], []]), 0, why="A hole needs no register.")
    yield Case((two, [0, 1, 2], [[], [(0, 4)], [], []]), 2, why="Both dwords must be free.")
    uneven = [[(2, 8)], [(2, 4)]], [0, 1], [[], [(4, 8)], []]
    yield Case(uneven, 0, why="Each dword needs only to be free for its own part.")
    for name in KERNELS:
        matrix: list[Segments] = [[] for _ in range(256)]
        for turn in _turns(name):
            arguments = turn.parts, turn.order, [list(row) for row in matrix]
            yield Case(arguments, turn.found, f"`{turn.name}` of `{name}`")
            for at, part in enumerate(turn.parts, turn.found or 0):
                matrix[at] += part


@exercise(
    "If the range starts at dword `first`, then `parts[i]` has to fit in `matrix[first + i]`.",
    "Two segments overlap if each starts before the other ends. Trying every pair is fast enough.",
)
def first_fit(answer: Any) -> Praise:
    return compare(answer, _search_cases())


@exercise(
    "On gfx90a, `%keep` needs `v1`, so it must have its turn before `%sum` does.",
    "What sets `%keep` apart from the other single dwords in the picture?",
)
def priority(answer: Any) -> Praise:
    if not callable(answer):
        raise Mistake(f"The answer must be a function, not `{short(answer)}`.")
    policies = Policies(priority=answer)
    for name, mcpu in (("mixed", "gfx906"), ("mixed_aligned", "gfx90a")):
        result = allocate(load(name, mcpu), policies=policies)
        if result.vgprs > 4:
            turns = [each.reg for each in result.trace.of(Dequeued)]
            queue = ", ".join(f"`{reg}`" for reg in turns if result.assignment[reg].file == "vgpr")
            twice = " A range that appears twice lost its register to another's hint."
            raise Mistake(
                f"On {mcpu} your order is {queue}, and that takes {result.vgprs} VGPRs."
                + twice * (len(set(turns)) < len(turns)),
                pictures.live_ranges(result, file="vgpr", slots=False),
            )
    kernels = {name: load(name, "gfx906") for name in KERNELS}
    table = tables.Table(
        {
            label: {name: allocate(fn, policies=rules).vgprs for name, fn in kernels.items()}
            for label, rules in (("VGPRs in your order", policies), ("in LLVM's", Policies()))
        }
    )
    return "Both take 4 VGPRs. Here is your rule at work, and on real kernels.", step(result), table


def _run_cases() -> Iterator[Case]:
    low, high = ("%a", 1, [[(0, 4)]], [0, 1]), ("%b", 2, [[(2, 6)]], [0, 1])
    yield Case(([low],), {"%a": 0})
    yield Case(([low, high],), {"%b": 0, "%a": 1}, why="The higher priority goes first.")
    tied = "%b", 1, [[(2, 6)]], [0, 1]
    yield Case(([low, tied],), {"%a": 0, "%b": 1}, why="A tie goes to the earlier in the list.")
    pair = "%p", 2, [[(0, 4)], [(0, 4)]], [0, 1]
    single = "%a", 1, [[(0, 4)]], [0, 1, 2]
    yield Case(([single, pair],), {"%p": 0, "%a": 2}, why="A pair goes into two rows.")
    for name in KERNELS:
        turns = _turns(name)
        ranges = [turn[:4] for turn in sorted(turns, key=lambda turn: turn.number)]
        yield Case((ranges,), {turn.name: turn.found for turn in turns}, f"`{name}`")


@exercise(
    "Start with `matrix = [[] for _ in range(256)]`, and sort the ranges by falling priority. "
    "Python's sort keeps ties in their order.",
    "After each search, add every part's segments to its own row of the matrix.",
)
def assign(answer: Any) -> Praise:
    compare(answer, _run_cases())
    rows = {}
    for name in KERNELS:
        turns = _turns(name)
        rows[name] = len(turns), max((turn.found or 0) + len(turn.parts) for turn in turns)
    table = tables.Table(rows.values(), index=list(rows), columns=["ranges", "VGPRs"])
    return "Your allocator picks greedy's register for every range of these kernels.", table
