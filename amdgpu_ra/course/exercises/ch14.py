"""Exercises and quizzes for chapter 14, Register banks."""

from collections.abc import Iterator
from itertools import combinations, product
from random import Random
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.passes.banks_stalls import count_stalls, locator, reads_of, stalls_of
from amdgpu_ra.target.registers import register
from amdgpu_ra.views import pictures
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.rows import Rows

twice = Quiz(
    "How many stalls does the model count here?",
    wrong("0", "`v2` and `v6` are both in bank 2."),
    right("1", "Bank 2 has to deliver `v2` and `v6`. The second `v2` has been read already."),
    wrong("2", "There are three operands in bank 2, but only two registers."),
    wrong("3", "The result is not counted, and neither is a bank's first read."),
    code="$vgpr10 = V_ADD3_U32_e64 $vgpr2, $vgpr6, $vgpr2",
)

elsewhere = Quiz(
    "`%e` conflicts in one instruction, and bank 2 is free there. Why not move it at once?",
    wrong(
        "A move needs a copy", "Before the rewriter, a move only changes the map and the matrix."
    ),
    wrong("Its live range would grow", "The range stays as it is, in another row of the matrix."),
    right(
        "Its other readers may have an input in bank 2",
        "A range has one register for its whole length, so all of its readers move with it.",
    ),
)

first = Quiz(
    "Which of these candidates has the first turn?",
    wrong(
        "One outside any loop, with both registers just written, that is the narrower side",
        "That is 2 + 1, the most that is possible outside a loop.",
    ),
    right("One in a loop, with nothing else in its favour", "A loop level alone is worth 10."),
    wrong("The one with the highest spill weight", "This pass has weights of its own."),
)

verdict = Quiz(
    "The estimate for `nbody` falls from 22 stalls to 9. What may we conclude?",
    wrong("It runs more than twice as fast", "Stalls are a small part of a kernel's cycles."),
    wrong("Each wave takes 13 fewer cycles", "The count is static, and takes no account of trips."),
    right(
        "The pass does well by its own model",
        "Whether the model's stalls are real delays is a question for a GPU and a clock.",
    ),
)


def _stalls(numbers: list[int], file: str = "vgpr") -> int:
    """The package's count for an instruction with these inputs."""
    if file == "sgpr":
        return count_stalls(parse(f"$sgpr0 = S_AND_B32 $sgpr{numbers[0]}, $sgpr{numbers[1]}"))
    opcode = {2: "V_XOR_B32_e32", 3: "V_ADD3_U32_e64"}[len(numbers)]
    inputs = ", ".join(f"$vgpr{each}" for each in numbers)
    return count_stalls(parse(f"$vgpr0 = {opcode} {inputs}", "gfx1030"))


def _stall_cases() -> Iterator[Case]:
    for numbers in (*product((0, 1, 4), repeat=2), *product((0, 3, 4, 8), repeat=3)):
        why = "A register is read only once." * (len(set(numbers)) < len(numbers))
        yield Case(([f"v{each}" for each in numbers],), _stalls(list(numbers)), why=why)
    for pair in combinations((0, 1, 2, 4, 8, 16, 17, 33), 2):
        why = "SGPRs are read in pairs, from 8 banks."
        yield Case(([f"s{each}" for each in pair],), _stalls(list(pair), "sgpr"), why=why)
    mixed = parse("$vgpr0 = V_ADD3_U32_e64 $sgpr0, $vgpr0, $vgpr4", "gfx1030")
    yield Case((["s0", "v0", "v4"],), count_stalls(mixed), why="Each file has banks of its own.")


@exercise(
    "First find the distinct things that are read: single VGPRs, and pairs of SGPRs.",
    "Each bank delivers one of them for nothing. So subtract the number of distinct banks.",
)
def stalls(answer: Any) -> Praise:
    return compare(answer, _stall_cases())


@exercise(
    "Each `V_ADD3` needs its three inputs in three banks. Choose banks first, and then registers.",
    "Banks 0 and 1 have two registers each. `%f` is made while the first five are all live.",
)
def placement(answer: Any) -> Praise:
    fn = load("bank_puzzle", "gfx1030")
    names = [str(reg) for reg in fn.classes]
    if not isinstance(answer, dict) or sorted(answer) != sorted(names):
        raise Mistake(f"The answer is a dictionary with the keys `{', '.join(names)}`.")
    for name, number in answer.items():
        if not isinstance(number, int) or not 0 <= number < 6:
            raise Mistake(f"`{name}` needs a register number from 0 to 5.")
    rows = Rows(fn)
    for one, other in combinations(rows.liveness.intervals.values(), 2):
        overlap = any(one.main.overlaps(start, end) for start, end, _ in other.main)
        if overlap and answer[str(one.reg)] == answer[str(other.reg)]:
            picture = pictures.live_ranges(fn, registers=[one.reg, other.reg], slots=False)
            raise Mistake(f"`{one.reg}` and `{other.reg}` interfere.", picture)
    locate = locator({reg: register(f"vgpr{answer[str(reg)]}") for reg in fn.classes})
    for row, entry in enumerate(rows.entries):
        if stalls_of(reads_of(entry.code, locate)):
            raise Mistake(f"Two inputs of row {row} share a bank.", listing(fn, mark=row))
    return "No two ranges collide, and nothing stalls."


def _ranking(readers: list[list[int]], bank: int) -> list[int]:
    # The range is priced in a register that no other input is in.
    prices = [sum(_stalls([*each, 100 + to]) for each in readers) for to in range(4)]
    better = [to for to in range(4) if prices[to] < prices[bank]]
    return sorted(better, key=lambda to: (prices[to], -to))


def _bank_cases() -> Iterator[Case]:
    small = [
        ([[4, 1]], 0, "Of two equal banks, the higher comes first."),
        ([[1, 2]], 0, "A bank that is only as good is not worth a move."),
        ([[4, 1], [3]], 0, "Bank 3 would trade one stall for another."),
        ([[4], [8], [3]], 0, "The fewest stalls come first."),
        ([[4, 8], [1], [1]], 0, "Joining a bank adds one stall, however full it is."),
    ]
    for readers, bank, why in small:
        yield Case((readers, bank), _ranking(readers, bank), why=why)
    random = Random(14)
    for _ in range(20):
        readers = [random.sample(range(12), random.randint(1, 2)) for _ in range(4)]
        bank = random.randrange(4)
        yield Case((readers, bank), _ranking(readers, bank))


@exercise(
    "A bank's price is the number of readers that have some other input in that bank.",
    "Keep the banks that are strictly cheaper than the present one, and sort by `(price, -bank)`.",
)
def better_banks(answer: Any) -> Praise:
    return compare(answer, _bank_cases())
