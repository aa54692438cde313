"""Exercises and quizzes for chapter 13, NSA reassignment."""

from collections.abc import Iterator
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.loading import load
from amdgpu_ra.passes.nsa import MadeContiguous, RunSearched
from amdgpu_ra.passes.nsa_shrink import SEQUENTIAL_BYTES, addresses, nsa_bytes
from amdgpu_ra.pipeline import allocate, run
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Assigned, Unassigned
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.result import Result
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views.listing import listing

order = Quiz(
    "An instruction's three addresses are in these registers, in this order. Which can take the "
    "sequential form?",
    wrong("`v1`, `v2`, `v0`", "They are neighbours, but a tuple is read from the lowest upwards."),
    wrong("`v0`, `v2`, `v4`", "A tuple has no gaps."),
    right("`v5`, `v6`, `v7`", "That is `v[5:7]`. On these GPUs a VGPR tuple may start anywhere."),
)

mirror = Quiz(
    "One load has the address `%x, %y` and is contiguous. The next has `%y, %x`. What does the "
    "pass do?",
    wrong("It makes both contiguous", "That takes a copy, and the pass adds no instructions."),
    right(
        "It swaps the two registers, and then swaps them back",
        "It learns of the harm only by making the move and looking.",
    ),
    wrong("It swaps them, so that the second wins", "That would gain nothing, so it is not kept."),
    wrong("It calls the second `FIXED`", "Each of its addresses is free to move."),
)

unseen = Quiz(
    "`%5` is in the map but not in the matrix, and no pass runs before the rewriter. Is the code "
    "right?",
    right(
        "Yes",
        "The rewriter reads only the map, and greedy has placed everything else already. That is "
        "why the fault could lie unnoticed.",
    ),
    wrong("No: `%5` gets no register", "The rewriter asks the map, and the map has it."),
    wrong(
        "No: greedy gave its register to another range",
        "The queue was empty before `%5` was made. Until then its parent held that stretch.",
    ),
)

blur = Quiz(
    "Nine samples pair each of three `x` values with each of three `y` values. With no copies, "
    "and all six live together, how many samples can be contiguous?",
    wrong("9", "A register has only one upper neighbour, and each `x` would need three."),
    wrong("6", "That counts registers. A contiguous sample uses up an `x` and a `y`."),
    right("3", "Each `x` can sit just below one `y`."),
    wrong("1", "Samples that share no coordinate do not get in each other's way."),
)


@exercise(
    "The first address is inside the 8 bytes. Each of the others takes one more byte.",
    "Instructions are whole dwords, so round the extra bytes up to a multiple of 4.",
)
def bytes_saved(answer: Any) -> Praise:
    return compare(answer, (Case((n,), nsa_bytes(n) - SEQUENTIAL_BYTES) for n in range(2, 14)))


def _searches(name: str, mcpu: str) -> Iterator[Case]:
    """Each search of the real pass, with the matrix as it then stood."""
    result = run("greedy,amdgpu-nsa-reassign", load(name, mcpu))
    intervals = result.runs[-1].intervals
    where: dict[VirtReg, PhysReg] = {}
    for event in result.trace:
        if isinstance(event, Assigned):
            where[event.reg] = event.register
        elif isinstance(event, Unassigned):
            del where[event.reg]
        elif isinstance(event, RunSearched):
            matrix: list[list[tuple[int, int]]] = [[] for _ in range(event.ceiling)]
            for reg, to in where.items():
                for offset, spans in result.runs[-1].matrix.cells(intervals[reg]):
                    if to.file == "vgpr":
                        matrix[to.index + offset] += [(a.number, b.number) for a, b in spans]
            regs = [each.reg for each in addresses(event.instruction)]
            mains = [intervals[reg].main for reg in regs if isinstance(reg, VirtReg)]
            ranges = [[(a.number, b.number) for a, b, _ in main] for main in mains]
            expected = event.found[0].index if event.found else None
            yield Case((ranges, [*map(sorted, matrix)]), expected, f"a search in `{name}`")


def _run_cases() -> Iterator[Case]:
    two = [[(0, 4)], [(2, 4)]]
    yield Case((two, [[], []]), 0, why="A run may end at the last register.")
    yield Case((two, [[(1, 3)], [], []]), 1)
    yield Case((two, [[], [(0, 2)], []]), 0, why="`v1` is vacated just as the second range starts.")
    yield Case((two, [[], [(3, 5)], []]), None, why="Both runs include `v1`.")
    yield Case(([[(0, 1), (5, 6)], [(5, 6)]], [[(2, 4)], []]), 0, why="It fits round the other.")
    yield from _searches("image_filter", "gfx1030")


@exercise(
    "Try each start in turn. Address `n` has to fit only in register `start + n`.",
    "Two segments overlap if each starts before the other ends, as in chapter 03.",
)
def lowest_run(answer: Any) -> Praise:
    return compare(answer, _run_cases()) + " The last are the pass's searches in `image_filter`."


def _map_only(allocation: Allocation, clone: VirtReg, register: PhysReg) -> None:
    allocation.register_map[clone] = register


def _by_name(allocation: Allocation) -> dict[str, PhysReg]:
    return {str(reg): to for reg, to in allocation.register_map.items()}


def _allocated(name: str, policies: Policies) -> Result:
    try:
        return allocate(load(name, "gfx1030"), vgprs=4, policies=policies, check=False)
    except LookupError as error:
        raise Mistake(f"On `{name}`, an unassign fails: `{error}`.") from None


@exercise(
    "A clone is always made from a piece of a range that was split or spilled.",
    "`allocation.originals` has a key for each such piece.",
)
def may_reassign(answer: Any) -> Praise:
    if not callable(answer):
        raise Mistake("The answer must be a function.")
    policies = Policies(enter_clone=_map_only, may_reassign=answer)
    result = _allocated("nsa_clone", policies)
    _allocated("nsa_hidden", policies)
    if not _allocated("nsa_run", policies).trace.of(MadeContiguous):
        raise Mistake("Nothing fails, but `nsa_run` stays NSA, and it has no split at all.")
    if _allocated("nsa_reload", policies).trace.of(MadeContiguous):
        raise Mistake(
            "Nothing fails here, but your rule lets the reload in `nsa_reload` move. That is a "
            "split product, and in another function it could be a clone."
        )
    return "The pass survives, and still does its job elsewhere.", listing(result, blocks=[3, 4])


@exercise(
    "`Allocation.assign`, above, does two things. The faulty step does only the first.",
    "The matrix needs the clone's interval, which is `allocation.intervals[clone]`.",
)
def enter_clone(answer: Any) -> Praise:
    if not callable(answer):
        raise Mistake("The answer must be a function.")
    for name in ("nsa_hidden", "nsa_clone"):
        fn = allocate(load(name, "gfx1030"), vgprs=4).before
        theirs = run("greedy", fn, Policies(enter_clone=answer)).runs[-1]
        for disagreement in theirs.disagreements():
            raise Mistake(f"After greedy on `{name}`, {disagreement}.")
        if _by_name(theirs) != _by_name(run("greedy", fn).runs[-1]):
            raise Mistake(f"After greedy on `{name}`, the map lacks the clone in its register.")
    result = _allocated("nsa_clone", Policies(enter_clone=answer, may_reassign=lambda *_: True))
    shrunk = run("si-shrink-instructions", result.after)
    praise = "The two agree. With no workaround, both stores become sequential."
    return praise, listing(shrunk, blocks=[3, 4])
