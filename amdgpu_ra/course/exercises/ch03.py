"""Exercises and quizzes for chapter 03, Liveness and pressure."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import Any

from amdgpu_ra.analysis.intervals import LiveRange
from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.views import pictures, tables
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.rows import Rows

reuse = Quiz(
    "`%a` and `%b` are never read again, and nothing else is live. How many VGPRs does this "
    "instruction need?",
    wrong(
        "3", "It names three values, but it has read `%a` and `%b` by the time that it writes `%c`."
    ),
    right("2", "Two on the way in and one on the way out. `%c` can replace either input."),
    wrong("1", "Only `%c` is live afterwards, but both inputs have to be somewhere beforehand."),
    code="%c:vgpr_32 = V_ADD_U32_e32 %a, %b",
)

touching = Quiz(
    "Which of these can share a register with a value that is live over `[48r,96r)`?",
    wrong("`[96e,128r)`", "`96e` comes just before `96r`, so the two overlap for one slot."),
    wrong(
        "`[64r,64d)`",
        "Nobody reads this result, but writing it would still destroy the other value.",
    ),
    right(
        "`[16r,48r)[96r,128r)`",
        "A segment excludes its end. This range stops as the other starts, and resumes after it.",
    ),
    wrong("`[32r,64r)`", "Both are live from `48r` to `64r`."),
)

looping = Quiz(
    "The last line to mention `%x` is the first of the loop. Where does `%x` stop being live?",
    wrong(
        "At that line",
        "The branch can lead back to that line, and the next trip must find `%x` unchanged.",
    ),
    right(
        "At the bottom of `bb.1`",
        "Anywhere in the loop, some path leads round to the read. From `bb.2`, none does.",
    ),
    wrong("At the end of the function", "No path leads from `bb.2` back to a read of `%x`."),
)

halves = Quiz(
    "What is the VGPR pressure at the marked row, where `%high` is written?",
    wrong("7: 4 for `%row`, and 1 each for `%low`, `%twice` and `%high`", "Parts die separately."),
    wrong("2: the two inputs", "`%twice` is not mentioned here, but the next row reads it."),
    right(
        "3",
        "On the way in, `%twice` and the two upper parts of `%row` are live. The lower parts were "
        "finished with two rows earlier, and `%low` one row earlier.",
    ),
    wrong("5: 4 for `%row` and 1 for `%twice`", "Nothing will read `sub0` or `sub1` again."),
)

relief = Quiz(
    "Which change would lower this kernel's peak the most?",
    right(
        "A tile of 8 × 4 in place of 8 × 8",
        "It halves the sums, which are most of the peak. The price is more loads for each "
        "multiplication, so it need not be faster.",
    ),
    wrong(
        "Computing `row` and `column` again after the loop",
        "That could save one of those two, but the thread's number would have to stay instead.",
    ),
    wrong(
        "Simplifying the address arithmetic after the loop",
        "Those values are not live at the peak. Removing them all would leave it where it is.",
    ),
    wrong(
        "Reusing variable names in the source",
        "The compiler follows values, and has forgotten the source's names long before this.",
    ),
)


@exercise(
    "For each value, find the row that writes it and the last row that reads it.",
    "Count what is live on the way in, then on the way out with the result included, and take the "
    "larger. A value that an instruction reads twice is still one value.",
)
def pressures(answer: Any) -> Praise:
    fn = load("pressure_puzzle")
    expected = Rows(fn).pressure("vgpr")
    if not isinstance(answer, list | tuple) or len(answer) != len(expected):
        raise Mistake(f"The answer is a list of {len(expected)} numbers, one for each row.")
    for row, (got, count) in enumerate(zip(answer, expected, strict=True)):
        if got != count:
            raise Mistake(
                f"Row {row} does not need {got!r}. Count twice, and take the larger. On the way "
                "in: what has been written, and is read by this row or a later one? On the way "
                "out: its result, and what else is read later?",
                listing(fn, mark=row),
            )
    return "Here are the ranges that you counted.", pictures.live_ranges(fn, slots=False)


def _accesses(instruction: Instruction) -> tuple[set[str], set[str]]:
    """The names of the virtual registers that it writes, and of those that it reads."""
    virtual = [each for each in instruction.regs if isinstance(each.reg, VirtReg)]
    writes = {str(each.reg) for each in virtual if each.is_def}
    return writes, {str(each.reg) for each in virtual if each.reads}


def _live_at(rows: Rows, slot: Slot, before: bool = False) -> set[str]:
    find = LiveRange.value_before if before else LiveRange.value_at
    return {str(reg) for reg, each in rows.liveness.intervals.items() if find(each.main, slot)}


def _block_cases() -> Iterator[Case]:
    yield Case(([], {"%a"}), {"%a"}, why="What passes through untouched is live all the way.")
    yield Case(([({"%b"}, {"%a"})], {"%b"}), {"%a"}, why="A write ends the need for an old value.")
    yield Case(([({"%a"}, {"%a"})], {"%a"}), {"%a"}, why="It reads `%a` before it writes it.")
    two = [({"%a"}, set[str]()), ({"%b"}, {"%a"})]
    yield Case((two, {"%b"}), set(), why="The block makes `%a` itself before it reads it.")
    for name in ("polynomial", "saxpy", "stencil", "nbody"):
        rows = Rows(load(name))
        slots = rows.liveness.slots
        for block in rows.fn.blocks:
            code = [_accesses(entry.code) for entry in slots.in_block(block.index)]
            live_out = _live_at(rows, slots.end(block.index), before=True)
            expected = _live_at(rows, slots.start(block.index))
            draw = partial(_block_listing, rows.fn, block.index)
            yield Case((code, live_out), expected, f"`{block}` of `{name}`", draw=draw)


def _block_listing(fn: Function, block: int, _: object) -> object:
    return listing(fn, blocks=[block])


@exercise(
    "Start from a copy of `live_out`, and take the instructions last to first.",
    "At each one, remove what it writes and then add what it reads. The order matters when an "
    "instruction does both to one register.",
)
def live_before(answer: Any) -> Praise:
    return compare(answer, _block_cases())


_TWO_BLOCK_LOOP = """
bb.0:
  %x:vgpr_32 = V_MOV_B32_e32 1
bb.1:
  S_NOP 0, implicit %x
bb.2:
  S_CBRANCH_SCC1 %bb.1, implicit undef $scc
bb.3:
  S_ENDPGM 0
"""


def _function_cases() -> Iterator[Case]:
    functions = {"a loop of two blocks that reads `%x` in the first": parse(_TWO_BLOCK_LOOP)}
    names = "polynomial", "saxpy", "reduction", "divergent_loop", "nbody"
    for label, fn in (functions | {f"`{name}`": load(name) for name in names}).items():
        rows = Rows(fn)
        blocks = [[_accesses(each) for each in block.instructions] for block in fn.blocks]
        expected = [_live_at(rows, rows.liveness.slots.start(each.index)) for each in fn.blocks]
        arguments = blocks, [list(block.successors) for block in fn.blocks]
        why = "The picture marks the blocks that differ."
        yield Case(arguments, expected, label, why, partial(_differences, fn, expected))


def _differences(fn: Function, expected: list[set[str]], got: Any) -> object:
    notes = {}
    for block, live in enumerate(expected):
        mine = got[block] if isinstance(got, list) and block < len(got) else None
        if isinstance(mine, set) and mine != live:
            word, names = (
                ("lacks", live - mine) if live - mine else ("should not have", mine - live)
            )
            notes[block] = f"{word} {min(map(str, names))}"
    return pictures.control_flow(fn, mark=notes, notes=notes)


@exercise(
    "Start with an empty set for every block. A block's live-out set is the union of its "
    "successors' live-in sets.",
    "One pass is not enough round a loop, in any order. Repeat until a whole pass changes nothing.",
)
def live_ins(answer: Any) -> Praise:
    return compare(answer, _function_cases())


Segments = list[tuple[int, int]]


def _segments(live: LiveRange) -> Segments:
    return [(start.number, end.number) for start, end, _ in live]


def _range_cases() -> Iterator[Case]:
    singles = [[pair] for pair in combinations(range(4), 2)]
    doubles = [[(a, b), (c, d)] for a, b, c, d in combinations(range(6), 4)]
    for one, other in (*product(singles, singles), *product(singles + doubles, doubles)):
        mine, theirs = ({at for pair in each for at in range(*pair)} for each in (one, other))
        shared = mine & theirs
        why = f"Both are live at {min(shared)}." if shared else "At no slot are both live."
        yield Case((one, other), bool(shared), why=why)
    intervals = Rows(load("stencil")).liveness.intervals.values()
    for first, second in combinations(intervals, 2):
        overlap = any(first.main.overlaps(start, end) for start, end, _ in second.main)
        yield Case((_segments(first.main), _segments(second.main)), overlap)


@exercise(
    "Two segments overlap if each starts before the other ends.",
    "Trying every pair of segments is enough to pass. To do it in one pass, keep a place in each "
    "list, and always move on from the segment that ends first.",
)
def interfere(answer: Any) -> Praise:
    passed = compare(answer, _range_cases())
    rows = Rows(load("polynomial"))
    holders: list[dict[str, Segments]] = []
    for reg, interval in rows.liveness.intervals.items():
        if rows.file_of(reg) == "vgpr":
            mine = _segments(interval.main)
            free = (h for h in holders if not any(answer(mine, each) for each in h.values()))
            if (holder := next(free, None)) is None:
                holders.append(holder := {})
            holder[str(reg)] = mine
    table = tables.Table(
        {"holds": [", ".join(each) for each in holders]},
        index=[f"v{number}" for number in range(len(holders))],
    )
    return f"{passed} With your test, first fit puts `polynomial` in {len(holders)} VGPRs.", table
