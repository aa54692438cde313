"""Exercises and quizzes for chapter 11, SGPRs in VGPR lanes."""

from collections.abc import Iterator
from textwrap import dedent, indent
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.passes.sgpr_lanes import LanesGiven
from amdgpu_ra.pipeline import allocate, run
from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.result import Result
from amdgpu_ra.verify.simulator import Run, simulate
from amdgpu_ra.views import tables
from amdgpu_ra.views.lane_words import label
from amdgpu_ra.views.stepper import step

order = Quiz(
    "Spilling an SGPR takes part of a VGPR. If the two files are allocated one after the other, "
    "which should go first?",
    wrong(
        "VGPRs, because they are dearer",
        "They might use up the whole budget, before we know that a carrier is wanted.",
    ),
    right(
        "SGPRs",
        "Then the number of carriers is known, and the VGPRs can be fitted round them.",
    ),
    wrong(
        "Either, because the files share no registers",
        "They share none, but a spill in one now makes a demand on the other.",
    ),
)

copied = Quiz(
    "Lane 0 is inactive, and `$sgpr0` is 100. What does `%back` get?",
    wrong(
        "100, because lane instructions ignore EXEC",
        "The first and last do. The `COPY` between them is an ordinary vector move.",
    ),
    wrong("0", "An inactive lane is not cleared. It is left as it was."),
    right(
        "Whatever was in lane 0 of the register that `%moved` is given",
        "The copy moves the active lanes, and leaves the SGPR behind in `%carrier`.",
    ),
)

wave32 = Quiz(
    "A kernel spills 36 dwords of SGPRs, in slots of 4, 16 and 16. How many carriers does it "
    "need on wave32?",
    wrong("1", "That would do on wave64. Here a VGPR has only 32 lanes."),
    right("2", "The first is filled, and the last 4 dwords run over into a second."),
    wrong("3", "Slots share a carrier. Each takes only as many lanes as it has dwords."),
    wrong("36", "That would be the price if each dword were copied to every lane of a VGPR."),
)

squeezed = Quiz(
    "`uniforms` uses 9 ordinary VGPRs and 1 carrier. What gives way if the budget is 9?",
    right(
        "Ordinary values, which are spilled to scratch",
        "The last run finds only 8 registers left, and spills as it would under any budget.",
    ),
    wrong(
        "The carrier: the SGPRs go to scratch",
        "The carrier is given its register before any ordinary value has asked for one.",
    ),
    wrong(
        "Nothing: an ordinary value shares the carrier's unused lanes",
        "An ordinary value needs a dword in every lane, and the carrier is reserved.",
    ),
)

lane_zero = Quiz(
    "The 2016 store copies the SGPR to the active lanes and stores those. The reload loads the "
    "active lanes and reads lane 0. When can we rely on it?",
    wrong("Whenever some lane is active", "The value is then in some lane, but lane 0 is read."),
    wrong(
        "Whenever EXEC is the same at the store and the reload",
        "If both have lane 0 off, the value never reaches lane 0.",
    ),
    wrong(
        "Whenever lane 0 is active at the reload",
        "It loads lane 0's own scratch, which is not written if lane 0 was off at the store.",
    ),
    right(
        "Only if lane 0 is active at both",
        "The value must get into lane 0's scratch, and then out of it again.",
    ),
)

LaneMap = dict[int, list[tuple[int, int]]]


def _lane_map(result: Result) -> LaneMap:
    """Each slot's lanes, with the carriers numbered from 0."""
    given = list(result.trace.of(LanesGiven))
    carriers = list(dict.fromkeys(carrier for each in given for carrier, _ in each.lanes))
    return {
        each.slot: [(carriers.index(carrier), lane) for carrier, lane in each.lanes]
        for each in given
    }


@exercise(
    "Keep a running total of dwords. A slot's last dword has the number one less than the total.",
    "Dword number `n` is in carrier `n // 32`, at lane `n % 32`. No lane is ever skipped.",
)
def last_dwords(answer: Any) -> Praise:
    lanes = list(_lane_map(allocate(load("uniforms", mcpu="gfx1030"), sgprs=40)).values())[:5]
    if not isinstance(answer, list | tuple) or len(answer) != len(lanes):
        raise Mistake(f"The answer is a list of {len(lanes)} pairs, one for each slot.")
    for number, (got, places) in enumerate(zip(answer, lanes, strict=True)):
        if not isinstance(got, list | tuple) or tuple(got) != places[-1]:
            raise Mistake(
                f"Slot {number} does not end at `{got!r}`. How many dwords come before it? "
                "Does a slot have to lie within one carrier?"
            )
    columns = {"first": [each[0] for each in lanes], "last": [each[-1] for each in lanes]}
    return "Two of the five straddle.", tables.Table(columns)


def _map_cases() -> Iterator[Case]:
    yield Case(([0], {0: 2}, 64, 9), {0: [(0, 0), (0, 1)]})
    why = "Lanes go in the order that slots are first met, and a slot keeps them."
    yield Case(([1, 0, 1], {0: 1, 1: 1}, 64, 9), {1: [(0, 0)], 0: [(0, 1)]}, why=why)
    three, sizes = [(0, 0), (0, 1), (0, 2)], {0: 3, 1: 2, 2: 1}
    why = "With this imaginary wave of 4 lanes, slot 1 straddles two carriers."
    yield Case(([0, 1], sizes, 4, 9), {0: three, 1: [(0, 3), (1, 0)]}, why=why)
    why = "Slot 1 does not fit, so it takes no lanes at all, and slot 2 still can."
    yield Case(([0, 1, 2], sizes, 4, 1), {0: three, 1: [], 2: [(0, 3)]}, why=why)
    for mcpu, sgprs, limit in (("gfx906", 40, 9), ("gfx1030", 40, 9), ("gfx1030", 48, 2)):
        result = allocate(load("uniforms", mcpu=mcpu), sgprs=sgprs, max_carriers=limit)
        fn = run("greedy<sgpr>,virtregrewriter,stack-slot-coloring", result.before).after
        slots = [found[0] for each in fn.instructions() if (found := slot_access(each))]
        sizes = {int(each["id"]): int(each["size"]) // 4 for each in fn.stack}
        name = f"`uniforms` on {mcpu}, with {sgprs} SGPRs and up to {limit} carriers"
        yield Case((slots, sizes, fn.gpu.wave_size, limit), _lane_map(result), name)


@exercise(
    "Keep one count of the lanes handed out so far. `divmod(n, wave_size)` turns a count into a "
    "carrier and a lane.",
    "Skip a slot that is in the map already. One that would take the count past "
    "`max_carriers * wave_size` gets `[]`, and leaves the count alone.",
)
def lane_map(answer: Any) -> Praise:
    return compare(answer, _map_cases())


_HARNESS = """---
name: reload
stack:
  - {{ id: 0, type: spill-slot, size: 4, alignment: 4 }}
  - {{ id: 1, type: spill-slot, size: 4, alignment: 4 }}
body: |
  bb.0:
    $exec = S_MOV_B64 1
    SI_SPILL_V32_SAVE $vgpr0, %stack.0, $sgpr32, 0
    $exec = S_MOV_B64 $sgpr8_sgpr9
  bb.1:
{answer}
    S_ENDPGM 0
...
"""
_MASKS = (1 << 64) - 1, 0b1110, 0b0101, 1 << 40, 0
_SHOWN = ["v1", "%stack.0", "%stack.1"]


def _judge_reload(answer: Any, may_write: tuple[str, ...]) -> Praise:
    if not isinstance(answer, str):
        raise Mistake("The answer is a string of instructions, one to a line.")
    fn = parse(
        _HARNESS.format(answer=indent(dedent(answer), "    ")), source="reload", mcpu="gfx906"
    )
    for code in fn.blocks[1].instructions:
        for operand in code.regs:
            name = label(str(operand.reg))
            if name not in may_write and (operand.is_def or name != "s32"):
                raise Mistake(
                    f"`{code.opcode}` touches `{name}`. You may use {', '.join(may_write)}."
                )
    runs, own = [], list(range(500, 564))
    for value, mask in enumerate(_MASKS, 100):
        inputs = {"v0": value, "v1": own, "s[8:9]": mask}
        runs.append(ran := simulate(fn, registers=inputs, history=True))
        if fault := _fault(ran, value, mask, own):
            shown = step(ran, start="end", lanes=range(8), registers=_SHOWN)
            raise Mistake(f"With EXEC at `{mask:#x}`, {fault}. Your code is `bb.1`.", shown)
    shown = step(runs[1], start=4, lanes=range(8), registers=_SHOWN)
    return f"It is right under all {len(runs)} masks. Here it is with lane 0 off.", shown


def _fault(ran: Run, value: int, mask: int, own: list[int]) -> str | None:
    if (got := ran["s4"]) != value:
        return f"`s4` should end as {value}, and is {'undefined' if got is None else got}"
    if ran.exec != mask:
        return "EXEC is not put back"
    lost = [lane for lane, got in enumerate(ran["v1"].tolist()) if got != own[lane]]
    return f"lane {lost[0]} of `v1` has lost the value that it had" if lost else None


@exercise(
    "Save EXEC, and set it to 1. Now loads and stores reach lane 0 and no other.",
    "Change EXEC *before* you save `v1`, so that the lane you save is the lane you overwrite. "
    "Then undo everything in the opposite order.",
)
def safe_reload(answer: Any) -> Praise:
    return _judge_reload(answer, ("s4", "s[6:7]", "v1", "EXEC"))


@exercise(
    "You cannot tell which of EXEC and its inverse has lane 0, so make every access under both.",
    "Save, invert, save. Load, invert, load. Read the lane. Restore, invert, restore. Then count "
    "your inversions: there must be an even number.",
)
def tight_reload(answer: Any) -> Praise:
    return _judge_reload(answer, ("s4", "v1", "EXEC", "SCC"))
