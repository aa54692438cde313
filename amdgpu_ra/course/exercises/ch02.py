"""Exercises and quizzes for chapter 02, Reading Machine IR."""

from collections.abc import Iterator
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, VirtReg
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.target.classes import reg_class
from amdgpu_ra.target.registers import register, subreg
from amdgpu_ra.views.listing import listing
lazy from amdgpu_ra.verify.simulator import simulate

copies = Quiz(
    "`square` has six instructions, and three of them are copies. How many instructions are left "
    "once the registers have been assigned?",
    wrong(
        "Six: allocation only renames registers",
        "It does rename them. But a copy whose two sides get the same register does nothing, "
        "and is deleted.",
    ),
    wrong(
        "Five: only `%k` can stay where it arrived",
        "`%x` can stay in `$vgpr0` too. And since `%x` is not needed after the multiplication, "
        "`$vgpr0` is free again for `%y`.",
    ),
    right(
        "Three: every copy goes",
        "`%x` and `%k` stay where they arrived, and `%y` is computed straight into `$vgpr0`.",
    ),
)

fitting = Quiz(
    "Of the scalar registers, only `s2` to `s6` are free. Where can a `sgpr_128` go?",
    wrong("`s[2:5]`", "An even start is enough for a pair. Wider tuples start at a multiple of 4."),
    wrong("`s[4:7]`", "That start is legal, but the tuple would need `s7`, which is taken."),
    right(
        "Nowhere",
        "Five registers in a row are free and four are needed, yet neither `s[0:3]` nor `s[4:7]` "
        "is free as a whole. Counting free registers is not enough.",
    ),
    wrong("`s2`, `s3`, `s5` and `s6`", "An instruction names only a tuple's first register."),
)

forgetting = Quiz(
    "What does `%pair` hold after these two instructions?",
    wrong(
        "1 in `sub0` and 2 in `sub1`",
        "That would need the second write to keep `sub0`, and `undef` says that it need not.",
    ),
    right(
        "2 in `sub1`, and anything at all in `sub0`",
        "The second `undef` declares that nothing earlier matters. The allocator may lend "
        "`sub0`'s register to another value, and the 1 is lost.",
    ),
    wrong(
        "1 in `sub0`, and anything at all in `sub1`",
        "On a write, `undef` is about the parts that are not written. The 2 is written as usual.",
    ),
    code="""
        undef %pair.sub0:vreg_64 = V_MOV_B32_e32 1
        undef %pair.sub1:vreg_64 = V_MOV_B32_e32 2
    """,
)

clobbering = Quiz(
    "`%a` and `%b` are never read again. Which registers may `%c` share?",
    right(
        "Neither",
        "An early-clobber result may be written while the inputs are still being read, so this "
        "instruction needs three registers.",
    ),
    wrong("It must take that of `%b`", "That would be a tie, the opposite constraint."),
    wrong(
        "That of `%a` or of `%b`",
        "That is the rule for an ordinary result, which is written after the inputs are read.",
    ),
    code="early-clobber %c:vgpr_32 = V_ADD_U32_e32 %a, %b",
)

comparing = Quiz(
    "Row 5 compares `n` with each lane's own `i`. Why is its result an `sreg_64`?",
    right(
        "It has one bit for each of the 64 lanes",
        "A lane's answer is a single bit, and the wave's 64 answers fit a pair of SGPRs. That is "
        "the form that EXEC takes too. On a wave32 GPU it would be an `sreg_32`.",
    ),
    wrong("The comparison is of 64-bit numbers", "The opcode says `U32`: both inputs are 32-bit."),
    wrong(
        "Every lane gets the same answer",
        "Lanes past the end of the array get a different answer, which is the point of the test.",
    ),
    code="%11:sreg_64 = V_CMP_GT_U32_e64 %8, %25.sub0",
)

_ASSIGNED = {
    "%args": register("sgpr8_sgpr9_sgpr10_sgpr11"),
    "%address": register("vgpr5_vgpr6"),
    "%tile": register("_".join(f"vgpr{index}" for index in range(10, 18))),
}
_PARTS = "%address.sub1", "%args.sub0", "%args.sub2_sub3", "%tile.sub3_sub4_sub5"


@exercise(
    "`sub0` is the tuple's first register, whatever that register's number.",
    "Add each `sub` number to the number of the first register. A range includes both its ends.",
)
def parts(answer: Any) -> Praise:
    if not isinstance(answer, dict) or set(answer) != set(_PARTS):
        raise Mistake("Keep the dictionary and its four keys, and fill in the values.")
    for operand in _PARTS:
        name, index = operand.split(".")
        whole = _ASSIGNED[name]
        part = whole.sub(subreg(index))
        assert part is not None
        if str(answer[operand]).replace(" ", "") not in (part.short, str(part)):
            raise Mistake(
                f"`{operand}` is not `{answer[operand]}`. `{name}` is in `{whole.short}`, and its "
                f'parts count from 0 at the start of that. Write one register like `"v7"` and '
                'several like `"s[4:5]"`.'
            )
    return "A subregister is an offset from the start of its tuple."


def _start_cases() -> Iterator[Case]:
    for count in (4, 7, 16, 102):
        for width in (1, 2, 3, 4, 8, 16):
            for file, aligned in (("vgpr", False), ("sgpr", False), ("vgpr", True), ("sgpr", True)):
                name = f"{file}_{32 * width}"
                if file == "vgpr" and width > 1:
                    name = f"vreg_{32 * width}{'_align2' * aligned}"
                members = (each for each in reg_class(name).members if each.file == file)
                expected = [each.index for each in members if each.index + width <= count]
                why = f"These are the members of `{name}` that lie in the first {count} registers."
                yield Case((file, width, count, aligned), expected, why=why)


@exercise(
    "Work out the step between legal starts first: it is 1, 2 or 4.",
    "The last legal start is at most `count - width`. A single register is never aligned.",
)
def starts(answer: Any) -> Praise:
    return compare(answer, _start_cases(), lambda got, expected: list(got) == expected)


_EFFECTS = {
    (True, False): ("read", "It is an input, and its value matters."),
    (False, False): ("neither", "It is an input, but `undef` says that any value will do."),
    (False, True): ("write", "It is a result, and nothing of the old value is kept."),
    (True, True): ("both", "It writes one part, and the other parts must keep their values."),
}
_EVERY_FORM = """
    %a:vgpr_32 = V_ADD_U32_e32 $vgpr0, undef %b:vgpr_32
    undef %pair.sub0:vreg_64 = COPY killed %a
    %pair.sub1:vreg_64 = COPY %pair.sub0
    S_NOP 0, implicit undef %pair.sub1, implicit-def %pair.sub0, implicit-def dead $scc
"""


def _effect_cases() -> Iterator[Case]:
    found = {}
    for fn in (parse(_EVERY_FORM), load("saxpy"), load("gemm_tile")):
        for operand in (each for instruction in fn.instructions() for each in instruction.regs):
            is_result = operand.is_def and not operand.flags & IMPLICIT
            found[operand.text(is_result), is_result] = _EFFECTS[operand.reads, operand.is_def]
    for arguments, (expected, why) in found.items():
        yield Case(arguments, expected, why=why)


@exercise(
    "Ask three questions: is it written, does it name a subregister, and is it `undef`?",
    "An operand after the `=` is written too if it says `implicit-def`. `dead` and `killed` are "
    "notes on what happens later, and change nothing here.",
)
def effect(answer: Any) -> Praise:
    return compare(answer, _effect_cases())


def _pair_of(fn: Function, k: int) -> list[tuple[int | None, ...]]:
    (rows,) = simulate(fn, registers={"$vgpr0": range(64), "$sgpr4": k}).outputs
    return list(zip(*rows.tolist(), strict=True))


@exercise(
    "Two instructions are enough: each writes one half of `%pair`, and the second reads the first.",
    "The first write needs `undef` and the second must not have it. In `V_ADD_U32_e32` the SGPR "
    "has to be the first input.",
)
def first_function(answer: Any) -> Praise:
    if not isinstance(answer, str):
        raise Mistake("The answer is a string of MIR.")
    try:
        fn = parse(answer, source="first_function")
        outputs = [each.reg for each in fn.blocks[-1].instructions[-1].regs]
        if len(outputs) != 1 or not isinstance(outputs[0], VirtReg) or outputs[0].width != 2:
            raise Mistake("End with `S_ENDPGM 0, implicit %pair`, where `%pair` is a `vreg_64`.")
        for k in (0, 3, 1000):
            for x, got in enumerate(_pair_of(fn, k)):
                if got != (expected := (x + k, x * (x + k))):
                    lost = " `None` is a part that holds no defined value." * (None in got)
                    raise Mistake(
                        f"With k = {k}, the lane in which x = {x} ends with `{got}` in `%pair`, "
                        f"and should have `{expected}`.{lost}",
                        listing(fn, mark=str(outputs[0])),
                    )
        allocated = listing(allocate(fn))
    except Error as error:
        raise Mistake(str(error)) from None
    return "All 64 lanes agree for three values of k. Here it is after allocation.", allocated
