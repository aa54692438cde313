"""Exercises and quizzes for chapter 01, The machine."""

import random
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.verify.simulator import simulate
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.stepper import step

which_file = Quiz(
    "A work-group is one wave. Which of these values cannot be kept in an SGPR?",
    right(
        "`x[i]`, where `i` is the thread's number",
        "Each lane loads its own element, so the wave has 64 values to keep.",
    ),
    wrong("`n`, an argument of the kernel", "Every thread is given the same arguments."),
    wrong(
        "The work-group's number",
        "It differs from one wave to another, but each wave has SGPRs of its own.",
    ),
    wrong("`x[0]`", "It comes from memory, but every lane would load the same number."),
)

inactive = Quiz(
    "`v1` holds 7 in every lane. What does lane 1 of it hold after these two instructions?",
    wrong("9", "5 is `0b101`. That has lanes 0 and 2 on, and lane 1 off."),
    wrong("0", "Nothing is written to an inactive lane, not even a zero."),
    wrong("Anything at all", "The hardware promises more than that, and compilers rely on it."),
    right("7", "Lane 1 is inactive, so the move passes it by and it keeps what it had."),
    code="$exec = S_MOV_B64 5\n$vgpr1 = V_MOV_B32_e32 9",
)

both_sides = Quiz(
    "One side of an `if` has 10 vector instructions and the other has 30. One lane takes the "
    "short side and 63 take the long one. How many of those instructions does the wave run?",
    wrong("30", "The two sides cannot run at once: the wave is at one instruction at a time."),
    right("40", "It runs each side in full, if even one lane wants it."),
    wrong("About 29.7, the average", "An instruction is run for the wave, however few lanes act."),
    wrong("1,900", "That counts each lane separately. One instruction serves all active lanes."),
)

lost_condition = Quiz(
    "`s2` is 3, and `v0` has odd and even lanes. We meant the last line to branch only if `s2` "
    "is 0. What does it do?",
    wrong("It does not branch", "The compare did leave 0 in SCC, but SCC is written again."),
    right(
        "It branches",
        "`S_AND_B64` sets SCC to 1 when its result is not zero, so the compare's answer is lost.",
    ),
    wrong("It branches in the odd lanes", "A wave cannot branch in some of its lanes."),
    code="S_CMP_EQ_U32 $sgpr2, 0\n$vgpr1 = V_AND_B32_e32 1, $vgpr0\n"
    "$vcc = V_CMP_EQ_U32_e64 1, $vgpr1\n$exec = S_AND_B64 $exec, $vcc\nS_CBRANCH_SCC1 %bb.2",
)

counter = Quiz(
    "In `divergent_loop`, `count` starts at 0 and goes up by 1 on each trip. Could it live in an "
    "SGPR?",
    wrong(
        "Yes, throughout",
        "After the loop each lane stores a different count, and one SGPR cannot hold them all.",
    ),
    wrong(
        "No, nowhere",
        "The lanes that are still in the loop have all made the same number of trips.",
    ),
    right(
        "Inside the loop, but not after it",
        "The active lanes always agree about it. Each must take a copy with it when it leaves.",
    ),
)


@exercise(
    "Write each mask in binary. Lane 0 is the digit on the right.",
    "A vector instruction changes only the active lanes. A scalar one runs whatever EXEC is.",
)
def first_lanes(answer: Any) -> Praise:
    fn = load("mask_puzzle")
    run = simulate(fn, history=True)
    expected = run["v1"][:4].tolist()
    if not isinstance(answer, list | tuple) or len(answer) != len(expected):
        raise Mistake("The answer is a list of 4 numbers, for lanes 0 to 3.")
    for lane, (got, value) in enumerate(zip(answer, expected, strict=True)):
        if got != value:
            raise Mistake(
                f"Lane {lane} does not end with {got!r}. Which of the marked masks have bit {lane} "
                "set? And which instructions pay no heed to the mask?",
                listing(fn, mark="S_MOV_B64"),
            )
    return "Step through it, and see it happen.", step(run, lanes=range(4))


_VECTOR_OPCODES = ("V_CMP_", "V_MOV_B32")
_EVERY_LANE = (1 << 64) - 1
_UNTOUCHED = 99


@exercise(
    "Copy `v0` to `v1` first, and then mend the lanes that are too low and those that are too "
    "high. That is two `if`s with no `else`.",
    "A compare gives 0 for inactive lanes, so put EXEC back before the second compare. Put back "
    "the mask that you saved: it may not have been all ones.",
)
def clamp(answer: Any) -> Praise:
    if not isinstance(answer, str):
        raise Mistake("The answer is a string of instructions, one to a line.")
    fn = parse(f"{dedent(answer)}\nS_ENDPGM 0", source="clamp")
    for each in fn.instructions():
        if not each.opcode.name.startswith(("S_", *_VECTOR_OPCODES)):
            raise Mistake(f"`{each.opcode}` is not allowed here. Only compare, move and mask.")
    runs = []
    for values in (
        [15, 3, 27, 10, 20, 0, 21, 9, *range(56)],
        [7 * lane % 31 for lane in range(64)],
    ):
        for mask in (_EVERY_LANE, 0b01101101, 0):
            inputs = {"v0": values, "v1": _UNTOUCHED}
            runs.append(run := simulate(fn, registers=inputs, exec=mask, history=True))
            start = f"With EXEC at `{mask:#x}` to begin with"
            for lane, got in enumerate(run["v1"].tolist()):
                is_on = mask >> lane & 1
                wanted = min(max(values[lane], 10), 20) if is_on else _UNTOUCHED
                if got != wanted:
                    why = f"`v0` is {values[lane]} there" if is_on else "that lane was inactive"
                    first = lane // 8 * 8
                    raise Mistake(
                        f"{start}, lane {lane} of `v1` ends as {got}. It should be {wanted}, "
                        f"since {why}.",
                        step(run, lanes=range(first, first + 8)),
                    )
            if run.exec != mask:
                raise Mistake(f"{start}, your code does not put that mask back at the end.")
    return f"All {len(runs)} waves are right. Here is one.", step(runs[1], lanes=range(8))


def _loop_cases() -> Iterator[Case]:
    fn, chance = load("countdown"), random.Random(1)
    cases = [([2], 1), ([1, 2], 3), ([0, 0], 3), ([3, 1, 0, 2], 15), ([1, 3, 2], 0b101)]
    cases += [([chance.randrange(9) for _ in range(64)], chance.getrandbits(64)) for _ in range(5)]
    for counts, mask in cases:
        run = simulate(fn, registers={"v0": counts}, exec=mask, history=True)
        trips = [each.exec for each in run.history if each.instruction.opcode.name == "S_BRANCH"]
        why = "A lane takes part while its count lasts, if it was active at the start."
        yield Case((counts, mask), trips, why=why)


@exercise(
    "`1 << lane` is the mask with only that lane on. `mask >> lane & 1` tests a lane.",
    "On trip `t`, counting from 0, a lane is on if it was on at the start and its count is over "
    "`t`. Stop at the first mask that is 0, and leave that one out.",
)
def loop_masks(answer: Any) -> Praise:
    return compare(answer, _loop_cases())


Code = list[tuple[str, str, list[str]]]


def _differing(code: Code) -> set[str]:
    """Run it with every value in a VGPR, and see in which of them the lanes disagree."""
    lines = []
    for name, operation, inputs in code:
        if operation == "first":
            lines.append(f"%first_{name}:sgpr_32 = V_READFIRSTLANE_B32 %{inputs[0]}")
        source = {"lane": "$vgpr0", "argument": "7", "first": f"%first_{name}"}.get(operation)
        made = f"V_MOV_B32_e32 {source}" if source else "V_ADD_U32_e32 %{}, %{}".format(*inputs)
        lines.append(f"%{name}:vgpr_32 = {made}")
    run = simulate(parse("\n".join([*lines, "S_ENDPGM 0"])))
    return {name for name, _, _ in code if len(set(run[f"%{name}"].tolist())) > 1}


def _programs() -> Iterator[Code]:
    start: Code = [("i", "lane", []), ("n", "argument", [])]
    yield start
    yield [*start, ("a", "add", ["n", "n"]), ("b", "add", ["n", "i"])]
    yield [*start, ("a", "add", ["i", "n"]), ("b", "add", ["a", "n"])]
    yield [*start, ("a", "first", ["i"]), ("b", "add", ["a", "n"])]
    chance = random.Random(1)
    for _ in range(20):
        code: Code = [("x", "argument", []), ("y", "lane", []), ("z", "argument", [])]
        for name in "abcdefgh":
            operation = chance.choice(["add", "add", "add", "first"])
            inputs = chance.choices([each[0] for each in code], k=2 if operation == "add" else 1)
            code.append((name, operation, inputs))
        yield code


@exercise(
    "Go through the code in order, and keep a set of the divergent names so far.",
    'A `"lane"` is always divergent. An `"add"` is divergent if either input is. The other two '
    "never are.",
)
def divergent(answer: Any) -> Praise:
    why = "Those are the values whose lanes differ when the simulator runs it."
    return compare(answer, (Case((code,), _differing(code), why=why) for code in _programs()))
