"""Exercises and quizzes for chapter 12, Soft clauses."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.passes.clauses import ClauseFormed
from amdgpu_ra.passes.clauses_finder import load_kind
from amdgpu_ra.pipeline import allocate, run
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views import pictures
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.rows import lanes_name

_PASS = "si-form-memory-clauses"

replay = Quiz(
    "The second load faults after the first has finished, and both are issued again. What does "
    "`v1` hold in the end?",
    wrong(
        "The right value, as loading twice does no harm",
        "That needs the same address twice. The first attempt has overwritten it.",
    ),
    right(
        "Whatever is at the address that the first attempt loaded",
        "The replay takes the data in `v1` for an address. It may well fault in its turn.",
    ),
    wrong("The address, as the first load is undone", "Nothing is undone. It is only done again."),
    code="$vgpr1 = GLOBAL_LOAD_DWORD_SADDR $sgpr0_sgpr1, $vgpr1, 0, 0\n"
    "$vgpr2 = GLOBAL_LOAD_DWORD_SADDR $sgpr0_sgpr1, $vgpr2, 0, 0",
)

flag = Quiz(
    "Suppose that we only mark `%x` and `%y` as `early-clobber`, each on its own load. What can "
    "still go wrong?",
    wrong("Nothing", "The flag keeps a result apart from the inputs of its own instruction only."),
    wrong(
        "`%x` can take the register of `%at_y`", "`%at_y` is still live then, so they interfere."
    ),
    right(
        "`%y` can take the register of `%at_x`",
        "`%at_x` is dead by the second load. If that load finishes and the first faults, the "
        "first has lost its address.",
    ),
)

traceless = Quiz(
    "Two loads read the same pointer, which is used again later. How many `KILL`s does their "
    "clause get?",
    right("None", "The pointer outlives the clause, so it interferes with both results already."),
    wrong("One", "A `KILL` only makes a range longer, and this one is long enough."),
    wrong("Two", "A `KILL` belongs to an input that would die, and not to a load."),
)

price = Quiz(
    "A run of loads is cut in two because of pressure. What becomes of the kernel?",
    wrong("It may load wrong data", "The hazard recogniser breaks up any run that is unsafe."),
    wrong("It spills", "The limit is there so that a clause does not lead to a spill."),
    right(
        "It may get an `s_nop` between the two parts",
        "That happens if a result of the second part lands on an input of the first.",
    ),
)

_Loads = list[tuple[set[str], set[str]]]


def _accesses(code: Instruction) -> tuple[set[str], set[str]]:
    sides: tuple[set[str], set[str]] = set(), set()
    for each in code.regs:
        if isinstance(each.reg, PhysReg) and each.reg.file in ("sgpr", "vgpr"):
            sides[not each.is_def].update(dword.short for dword in each.reg.dwords())
    return sides


def _runs() -> Iterator[Case]:
    apart: _Loads = [({"v2"}, {"v0"}), ({"v3"}, {"v0"})]
    yield Case((apart,), True, why="Sharing an input does no harm.")
    yield Case(([({"v0"}, {"v0"})],), True, why="A load by itself is no clause.")
    own: _Loads = [({"v0"}, {"v0"}), ({"v3"}, {"v1"})]
    yield Case((own,), False, why="The first overwrites its own address, and may be replayed.")
    late: _Loads = [({"v2"}, {"v0"}), ({"v0"}, {"v1"})]
    yield Case((late,), False, why="The second may finish while the first has faulted.")
    far: _Loads = [({"v3"}, {"v0"}), ({"v4"}, {"v1"}), ({"v0"}, {"v2"})]
    yield Case((far,), False, why="The two loads need not be neighbours.")
    for name in ("stencil", "half_dot", "image_filter"):
        for form in (None, "kill"):
            fn = allocate(load(f"{name}.unclaused"), clauses=form).after
            for kind, group in groupby(fn.instructions(), load_kind):
                loads = [_accesses(each) for each in group]
                if kind and len(loads) > 1:
                    clash = any(writes & reads for writes, _ in loads for _, reads in loads)
                    yield Case((loads,), not clash)


@exercise(
    "The order of the loads does not matter, since any may finish before any other is replayed.",
    "Gather all the writes in one set, and all the reads in another. Treat a lone load apart.",
)
def can_replay(answer: Any) -> Praise:
    return compare(answer, _runs())


@exercise(
    "For each address, look for a later instruction that reads it.",
    "The two halves of `%q` have different fates. A `KILL` may name a subregister.",
)
def kills(answer: Any) -> Praise:
    if not isinstance(answer, str):
        raise Mistake("The answer is a string, with a `KILL` on each line.")
    bare = load("clause_kills")
    (clause,) = run(_PASS, bare).trace.of(ClauseFormed)
    code = list(bare.instructions())
    lines = [each.text(bare.classes) for each in code]
    below = [each.id for each in code].index(clause.loads[-1].id) + 1
    try:
        fn = parse("\n".join([*lines[:below], *map(str.strip, answer.split("\n")), *lines[below:]]))
    except Error as error:
        raise Mistake(f"That cannot be read as MIR: `{error}`") from None
    added = list(fn.instructions())[below : below - len(code)]
    if any(each.opcode.name != "KILL" for each in added):
        raise Mistake("Add only `KILL`s, since anything else would become code.")
    picture = pictures.live_ranges(fn, file="vgpr", subranges=True, slots=False)
    (theirs,) = run(_PASS, fn).trace.of(ClauseFormed)
    for reg, lanes in theirs.dying.items():
        part = "" if lanes == reg.lanes else f".{lanes_name(lanes)}"
        raise Mistake(f"`{reg}{part}` still dies in the clause, so a result may take it.", picture)
    needed = Counter({str(reg): lanes for reg, lanes in clause.dying.items()})
    for operand in (each for kill in added for each in kill.regs):
        if operand.lanes & ~needed[str(operand.reg)]:
            raise Mistake(f"That is safe, but `{operand}` names more than has to be kept.", picture)
    return "Every address now lasts until all three results are written.", picture


def _lengths(fn: Function, policies: Policies | None = None) -> list[int]:
    return [len(each.loads) for each in run(_PASS, fn, policies).trace.of(ClauseFormed)]


@exercise(
    "Go down the loads. At each, ask whether it is of the same kind as the run so far, and whether "
    "it reads a result of that run.",
    "A load that ends one run begins the next, and the new run has no results yet. A run of one "
    "load is no clause.",
)
def lengths(answer: Any) -> Praise:
    fn = load("clause_runs")
    expected = _lengths(fn)
    if not isinstance(answer, list | tuple):
        raise Mistake("The answer is a list of numbers.")
    for at, (got, length) in enumerate(zip(answer, expected, strict=False), 1):
        if got != length:
            raise Mistake(f"Clause number {at} does not have {got!r} loads. Where does it end?")
    if len(answer) != len(expected):
        raise Mistake(f"There are not {len(answer)} clauses. Each needs two loads or more.")
    return "Here they are as bundles.", listing(run(_PASS, fn, clauses="bundle"), mark="BUNDLE")


_PAIR = """
%p:vreg_64 = COPY $vgpr0_vgpr1
%a:vgpr_32 = GLOBAL_LOAD_DWORD %p, 0, 0
{}
%b:vgpr_32 = GLOBAL_LOAD_DWORD %p, 4, 0
S_ENDPGM 0, implicit %a, implicit %b
"""
_BETWEEN = (
    "DBG_VALUE %a, 0, 0",
    "DBG_PHI $vgpr0, 1",
    "S_NOP 0",
    "%c:vgpr_32 = V_MOV_B32_e32 1",
    "GLOBAL_STORE_DWORD %p, %p.sub0, 0, 0",
)


@exercise(
    "`DBG_VALUE` is one of several debug instructions. All their names start alike.",
    "An instruction that becomes code, even an `S_NOP`, really does end the hardware's clause.",
)
def skips(answer: Any) -> Praise:
    if not callable(answer):
        raise Mistake("The answer must be a function.")
    cases = {f"two loads with `{line}` between": parse(_PAIR.format(line)) for line in _BETWEEN}
    cases |= {f"`{name}`": load(name) for name in ("clause_debug", "clause_runs")}
    for label, fn in cases.items():
        got, expected = _lengths(fn, Policies(clause_skips=answer)), _lengths(fn)
        if got != expected:
            raise Mistake(
                f"For {label}, the clauses have lengths `{got}`, and should have `{expected}`.",
                listing(fn, full=True),
            )
    result = run(_PASS, load("clause_debug"), Policies(clause_skips=answer), clauses="bundle")
    return "Debug information no longer changes the clauses.", listing(result, mark="BUNDLE")
