"""Exercises and quizzes for chapter 15, Waterfall loops and SCC."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

import numpy as np

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.passes.scc_copies import KeepScc
from amdgpu_ra.passes.waterfall import SccChecked
from amdgpu_ra.pipeline import run
from amdgpu_ra.verify.simulator import Run, simulate
from amdgpu_ra.views.listing import listing

rounds = Quiz(
    "All 64 lanes are active. The even lanes have one descriptor, and the odd lanes another. How "
    "many trips does the loop make?",
    wrong("1", "One trip has one descriptor in SGPRs, which is wrong for half of the lanes."),
    right("2", "A trip serves every lane that matches, wherever it is in the wave."),
    wrong("32", "The lanes of a trip need not be neighbours."),
    wrong("64", "That is the worst case, in which no two lanes agree."),
)

leftover = Quiz(
    "The last instruction of the loop to write SCC is the XOR, which sets it if its result is not "
    "zero. What is SCC just after the loop?",
    wrong("What it was before", "Nothing has kept the old value. There is only one SCC."),
    wrong("It depends on the data", "The data decides the number of trips, but not how they end."),
    right("Always 0", "The XOR's result is EXEC, and the loop ends only when that is zero."),
)

masked = Quiz(
    "SCC was 1, so `%saved` is all ones. These are the first two instructions after the loop. What "
    "is SCC after them?",
    right("0", "The loop has just ended, so EXEC is 0 when the AND reads it. A move leaves SCC."),
    wrong("1", "An AND with all ones gives its other input. What is in EXEC at that moment?"),
    wrong("1 if lane 0 was active", "Whichever lanes were active, all have been switched off."),
    code="%unused:sreg_32 = S_AND_B32 %saved, $exec_lo\n$exec = S_MOV_B64 %all",
)

width = Quiz(
    "How many SGPRs does it take to save SCC on a wave64 GPU?",
    wrong("2, as for EXEC", "EXEC has a bit for each lane. SCC is one bit for the whole wave."),
    right("1", "One bit fits in the smallest register, whatever the size of the wave."),
    wrong("None, as the allocator spills it", "SCC is no virtual register, so greedy leaves it."),
)

_MEMORY = np.arange(1000, 1064, dtype=np.uint32)
_SELECT, _AND = "%saved = S_CSELECT_B32 -1, 0", "%unused:sreg_32 = S_AND_B32 %saved, $exec_lo"


def _simulated(fn: Function, mask: int, flag: int, values: list[int] | None = None) -> Run:
    picks = np.resize(values or [0, 1, 2], fn.gpu.wave_size)
    registers = {"v1": 4 * picks, "s4": flag}
    return simulate(fn, registers=registers, exec=mask, memory=_MEMORY, history=True)


def _trip_cases() -> Iterator[Case]:
    looped, random = run("waterfall", load("waterfall")).after, Random(15)
    cases = [
        ([7, 7], 0b11, ""),
        ([7, 3], 0b11, "The lowest waiting lane chooses, whatever its value."),
        ([7, 3, 7], 0b111, "A trip serves every waiting lane that matches."),
        ([7, 3, 7], 0b110, "An inactive lane neither chooses nor is served."),
    ]
    cases += [(random.choices(range(5), k=64), random.getrandbits(64), "") for _ in range(4)]
    for values, mask, why in cases:
        steps = _simulated(looped, mask, 1, values).history
        expected = [each.exec for each in steps if each.instruction.has("load")]
        yield Case((values, mask), expected, why=why)


@exercise(
    "Keep a mask of the lanes that are waiting. Lane `n` is in a mask if `mask >> n & 1`.",
    "On each trip, take the value of the lowest waiting lane, gather the waiting lanes that have "
    "it, and XOR them out.",
)
def trips(answer: Any) -> Praise:
    return compare(answer, _trip_cases()) + " They are the masks of the real loop, simulated."


@exercise(
    "The AND gives 0, and so clears SCC, if either of its inputs is 0.",
    "How many of a wave64's lanes does `$exec_lo` cover?",
)
def mask(answer: Any) -> Praise:
    if not isinstance(answer, int) or not 0 < answer < 1 << 64:
        raise Mistake("The answer is a 64-bit number with at least one bit set.")
    fn = run("waterfall", load("waterfall"), keep_scc=KeepScc(_SELECT, _AND)).after
    if _simulated(fn, answer, 1).scc:
        raise Mistake(f"With EXEC at `{answer:#x}`, `$exec_lo` is not 0, and SCC comes back.")
    return f"With EXEC at `{answer:#x}`, SCC goes in as 1 and comes out as 0."


def _with_flag_overwritten(mcpu: str) -> Function:
    """The chapter's function, in which repeating the compare cannot stand in for a save."""
    lines = load("waterfall", mcpu).body().splitlines()
    at = next(at for at, line in enumerate(lines) if "S_CMP_EQ_U32" in line)
    lines.insert(at + 1, "$sgpr4 = S_MOV_B32 0")
    return parse("\n".join(lines), mcpu)


@exercise(
    "SCC is one bit for the whole wave, so neither instruction should mention EXEC.",
    "`S_CSELECT_B32 a, b` gives `a` if SCC is 1, and else `b`. Which compare turns that back?",
)
def keep_scc(answer: Any) -> Praise:
    is_pair = isinstance(answer, list | tuple) and len(answer) == 2
    if not is_pair or not all(isinstance(each, str) for each in answer):
        raise Mistake("The answer is two strings of MIR: the save, and then the restore.")
    if any("COPY" in each.split() for each in answer):
        raise Mistake("The hardware has no `COPY`. Which real instructions would do its work?")
    for mcpu, before_exec in product(("gfx906", "gfx1030"), (False, True)):
        fn = _with_flag_overwritten(mcpu)
        everyone = (1 << fn.gpu.wave_size) - 1
        where = f"on {mcpu}, with the restore {'before' if before_exec else 'after'} EXEC's"
        try:
            keep = KeepScc(answer[0], answer[1], before_exec)
            looped = run("waterfall", fn, keep_scc=keep).after
            for lanes, flag in product((everyone, 1, (everyone + 1) >> 1), (1, 0)):
                done = _simulated(looped, lanes, flag)
                if (done.scc, done.exec) != (flag, lanes):
                    scc = "undefined" if done.scc is None else int(done.scc)
                    raise Mistake(
                        f"SCC goes in as {flag} and comes out as {scc}, {where}. EXEC goes in "
                        f"as `{lanes:#x}` and comes out as `{done.exec:#x}`.",
                        listing(looped, blocks=[0, 3]),
                    )
        except Error as error:
            raise Mistake(f"That fails {where}: `{error}`") from None
    return "SCC survives under every mask tried, in either place, on wave64 and wave32."


_LINES = {
    "loop": "dead %x:vgpr_32 = BUFFER_LOAD_DWORD_OFFSET $vgpr0_vgpr1_vgpr2_vgpr3, 0, 0, 0, 0",
    "read": "$sgpr5 = S_CSELECT_B32 1, 0",
    "write": "S_CMP_EQ_U32 $sgpr4, 1",
    "both": "$sgpr5 = S_ADDC_U32 $sgpr4, 1",
    "neither": "S_NOP 0",
}


def _liveness_case(blocks: list[list[str]], successors: list[list[int]], why: str = "") -> Case:
    lines = []
    for number, (block, targets) in enumerate(zip(blocks, successors, strict=True)):
        lines += [f"bb.{number}:", *(_LINES[each] for each in block)]
        lines += [f"S_CBRANCH_EXECZ %bb.{each}" for each in targets[1:]]
        lines.append(f"S_BRANCH %bb.{targets[0]}" if targets else "S_ENDPGM 0")
    (checked,) = run("waterfall", parse("\n".join(lines))).trace.of(SccChecked)
    return Case((blocks, successors), checked.is_live, why=why)


def _liveness_cases() -> Iterator[Case]:
    yield _liveness_case([["write", "loop", "read"]], [[]])
    yield _liveness_case([["write", "read", "loop"]], [[]], "That read is in the past.")
    yield _liveness_case([["write", "loop", "write", "read"]], [[]], "It reads a new value.")
    yield _liveness_case([["write", "loop", "both"]], [[]], "The read comes before the write.")
    yield _liveness_case([["write", "loop"], ["read"]], [[1], []], "The reader is in a successor.")
    yield _liveness_case([["write"], ["loop", "read"]], [[1], []], "The writer can be anywhere.")
    round_trip = [["write"], ["read", "loop"], []]
    yield _liveness_case(round_trip, [[1], [1, 2], []], "The next trip reads it.")
    random, kinds = Random(15), ["read", "write", "write", "neither", "neither", "both"]
    for _ in range(25):
        blocks = [["write"], *(random.choices(kinds, k=random.randrange(3)) for _ in range(4))]
        home = blocks[random.randint(1, 3)]
        home.insert(random.randint(0, len(home)), "loop")
        successors = [sorted({at + 1, random.randint(1, 4)}) for at in range(4)]
        yield _liveness_case(blocks, [*successors, []])


@exercise(
    "Search forwards from just after the loop. A path ends at its first read or write.",
    "Keep a list of blocks to visit and a set of those seen. The loop's own block may have to be "
    "searched a second time, from its top.",
)
def scc_is_live(answer: Any) -> Praise:
    return compare(answer, _liveness_cases())
