"""Exercises and quizzes for chapter 10, Spilling."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from amdgpu_ra.course.exercise import Case, Mistake, Praise, compare, exercise
from amdgpu_ra.course.quizzes import Quiz, right, wrong
from amdgpu_ra.ir.files import locate
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate, run
from amdgpu_ra.regalloc.policies import Policies, never_split
from amdgpu_ra.regalloc.remat import source_for
from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.verify.checker import find_faults
from amdgpu_ra.verify.simulator import simulate
from amdgpu_ra.views import tables
from amdgpu_ra.views.listing import listing
from amdgpu_ra.views.rows import one_line

tiny = Quiz(
    "A reload's tiny range comes out of the queue, and every register is taken. What happens?",
    wrong("It is spilled in its turn", "Its reload would need a register at the very same place."),
    right(
        "It evicts some other range",
        "It cannot be spilled, so its weight is infinite. One spill can thus lead to another.",
    ),
    wrong(
        "The instruction reads scratch directly",
        "Some CPUs can do that, but vector arithmetic on this GPU cannot read memory.",
    ),
)

inputs = Quiz(
    "`%p` is to be spilled, and this was the last read of `%q`. Why not keep `%q` alive for "
    "longer, and compute `%p` again from it?",
    wrong("The addition might give another result", "From the same input it gives the same sum."),
    wrong("An addition costs more than a reload", "It costs much less, as it needs no memory."),
    right(
        "`%q` would need a register just where `%p` gave one up",
        "The pressure would be what it was. Recomputing helps only if the inputs are there anyway.",
    ),
    code="%p:vgpr_32 = V_ADD_U32_e32 4, %q",
)

twice = Quiz(
    "`%a` is written once. It leaves the registers twice, and is read after each absence. What is "
    "the least spill code that will do?",
    right("One store and two reloads", "A reload leaves the slot as it was, still holding `%a`."),
    wrong(
        "Two stores and two reloads",
        "The second store would write what the slot holds already. To leave a register, a value "
        "need only be overwritten.",
    ),
    wrong("One store and one reload", "The second absence destroys what the first reload fetched."),
)

counters = Quiz(
    "You change a kernel, and `VGPRs Spill` falls from 12 to 4. What do you know?",
    wrong("It needs 8 fewer registers", "One value stored in three places counts three times."),
    wrong(
        "It goes to memory less often",
        "The 4 may be inside a loop where the 12 were outside, and reloads are not counted at all.",
    ),
    wrong(
        "It uses 32 fewer bytes of scratch",
        "Many stores can share one slot, and a slot that has moved into AGPRs takes no scratch.",
    ),
    right(
        "Its code has 8 fewer dwords of spill stores",
        "That and no more. For the effect on speed, look at the costs, and then measure.",
    ),
)

early = Quiz(
    "With the reload first, which lanes get the wrong `%out`?",
    wrong(
        "None",
        "The reload names no SGPR of the other line, but like all vector code it obeys EXEC.",
    ),
    wrong("Lanes 0 and 1", "They are the active ones when `bb.2` begins, so they are reloaded."),
    right("All but lanes 0 and 1", "They are still switched off, so the reload passes them by."),
    wrong("All of them", "The store ran with every lane on, and the active lanes reload properly."),
)

_RECOMPUTE_HINTS = {
    "%a": "Is its input still live where it is read?",
    "%b": "What inputs does it need?",
    "%c": "Is its instruction certain to give the same result a second time?",
    "%d": "Is its input still live where it is read, and unchanged?",
    "%e": "Both its inputs are live there. Do they hold the values that they held?",
}


@exercise(
    "First ask whether the instruction is safe to repeat. Then look at each of its inputs.",
    "An input must be live at the `V_ADD3`, and must not have been written in between.",
)
def recomputable(answer: Any) -> Praise:
    if not isinstance(answer, dict) or answer.keys() != _RECOMPUTE_HINTS.keys():
        raise Mistake("The answer is a dictionary with `True` or `False` for each of the five.")
    fn = load("recompute_puzzle")
    (allocation,) = run("greedy", fn).runs
    for name, hint in _RECOMPUTE_HINTS.items():
        reg = fn.register(name)
        (reader,) = allocation.editor.readers[reg]
        if answer[name] != (source_for(allocation, reg, reader.early) is not None):
            raise Mistake(f"Look again at `{name}`. {hint}", listing(fn, mark=name))
    return "The spiller agrees. A constant needs nothing, and `%base` is live to the end anyway."


Segments = list[tuple[int, int]]


def _slot_case(slots: list[Segments], label: str = "", why: str = "") -> Case:
    busy: dict[int, set[int]] = {}
    places = []
    for segments in slots:
        live = {at for start, end in segments for at in range(start, end)}
        places.append(next(place for place in count() if live.isdisjoint(busy.get(place, ()))))
        busy.setdefault(places[-1], set()).update(live)
    return Case((slots,), places, label, why)


def _slot_cases() -> Iterator[Case]:
    yield _slot_case([[(0, 4)], [(2, 6)]], why="Slots that overlap need different places.")
    yield _slot_case([[(0, 4)], [(4, 6)]], why="A segment excludes its end.")
    yield _slot_case([[(0, 2), (6, 8)], [(3, 5)]], why="A slot can fit in another's hole.")
    yield _slot_case([[(0, 2)], [(4, 6)], [(5, 7)]], why="A place is busy for all of its slots.")
    yield _slot_case([[(0, 2)], [(4, 6)], [(1, 3)]], why="A place is busy for all of its slots.")
    yield _slot_case([[(0, 2)], [(1, 3)], [(4, 6)]], why="The lowest free place wins.")
    for name, vgprs in (("transpose", 16), ("stencil", 8), ("nbody", 16)):
        spans = allocate(load(name, "gfx906"), vgprs=vgprs).runs[-1].editor.slot_spans
        slots = [sorted({(a.number, b.number) for a, b in each}) for each in spans.values()]
        yield _slot_case(slots, f"`{name}` in {vgprs} VGPRs")


@exercise(
    "Keep a list for each place, of all the segments that have been put there.",
    "Two segments overlap if each starts before the other ends. If no place will do, add one.",
)
def share_slots(answer: Any) -> Praise:
    cases = list(_slot_cases())
    passed = compare(answer, cases)
    real = {case.label.replace("`", ""): answer(*case.arguments) for case in cases if case.label}
    rows = [(len(places), len(set(places))) for places in real.values()]
    return passed, tables.Table(rows, index=list(real), columns=["slots", "your places"])


_RESTORE = "$exec = S_OR_B64 $exec, %saved"
_END = "S_ENDPGM"
# Each is a list of changes to the text of `divergent_join`.
_JOINS: tuple[list[tuple[str, str]], ...] = (
    [],
    [(_RESTORE, "%mask:sreg_64 = S_MOV_B64 %saved\n  $exec = S_OR_B64 $exec, %mask")],
    [(_RESTORE, f"{_RESTORE}\n  %now:sreg_64 = S_MOV_B64 $exec")],
    [(_RESTORE, f"$exec = S_OR_B64 $exec, 15\n  S_NOP 0\n  {_RESTORE}")],
    [(_END, f"$exec = S_AND_B64 $exec, 7\n  {_END}")],
    [(_RESTORE, "S_NOP 0"), ("S_MOV_B64_term %taken", "S_MOV_B64_term %saved")],
)


def _with_reload_at(fn: Function, reload: Instruction, row: int) -> Function:
    edited = fn.copy()
    edited.blocks[-1].instructions.insert(row, reload)
    return edited


def _join_case(changes: list[tuple[str, str]]) -> Case:
    text = locate("divergent_join")[0].read_text(encoding="utf-8")
    for old, new in changes:
        text = text.replace(old, new)
    result = allocate(parse(text), vgprs=2)
    bare = result.after.copy()
    code = bare.blocks[-1].instructions
    (reload,) = filter(slot_access, code)
    code.remove(reload)
    right_lanes = simulate(result.before).outputs[0].tolist()

    def wrong_lanes(row: int) -> int:
        lanes = simulate(_with_reload_at(bare, reload, row)).outputs[0].tolist()
        return sum(one != other for one, other in zip(lanes, right_lanes, strict=True))

    def draw(got: Any) -> object:
        if not isinstance(got, int) or not 0 <= got < len(code):
            return listing(bare, blocks=[2])
        label = f"with the reload at row {got}, {wrong_lanes(got)} lanes go wrong"
        rows = _with_reload_at(bare, reload, got).blocks[-1].instructions
        return tables.Table({label: [one_line(each) for each in rows]})

    first = next(row for row in range(len(code)) if not wrong_lanes(row))
    lines = [one_line(each) for each in code]
    return Case((lines,), first, "the block below, less its reload", draw=draw)


@exercise(
    "The reload must come after every write to EXEC that comes before the block's vector code.",
    "Walk down until the first line with a `V_` opcode, and remember the row after the last line "
    "that starts with `$exec =`. If there was none, row 0 is safe.",
)
def first_safe_row(answer: Any) -> Praise:
    return f"{compare(answer, map(_join_case, _JOINS))} Every lane gets its value back."


Line = tuple[str, tuple[str, ...], int | None]


def _line(instruction: Instruction) -> Line:
    found = slot_access(instruction)
    named = instruction.regs[:1] if found else [each for each in instruction.regs if each.is_def]
    physical = (each.reg for each in named if isinstance(each.reg, PhysReg))
    names = tuple(dword.short for reg in physical if reg.file == "vgpr" for dword in reg.dwords())
    return ("store" if found[1] else "reload", names, found[0]) if found else ("other", names, None)


def _reload_case(code: list[Line], label: str = "", why: str = "") -> Case:
    """Follows each dword's value, which is named by the row and register that first had it."""
    values: dict[object, object] = {}
    rows = []
    for row, (kind, names, slot) in enumerate(code):
        held = [values.setdefault(name, name) for name in names]
        words = [(slot, word) for word in range(len(names))]
        if kind == "store":
            values.update(zip(words, held, strict=True))
        elif kind == "reload":
            stored = [values.setdefault(word, word) for word in words]
            rows += [row] if stored == held else []
            values.update(zip(names, stored, strict=True))
        else:
            values.update((name, (row, name)) for name in names)
    return Case((code,), rows, label, why)


def _small_reload_cases() -> Iterator[Case]:
    load_v0: Line = "reload", ("v0",), 0
    load_pair: Line = "reload", ("v0", "v1"), 0
    yield _reload_case([load_v0, load_v0])
    yield _reload_case([load_v0, ("other", ("v0",), None), load_v0], why="`v0` was overwritten.")
    yield _reload_case([load_v0, ("reload", ("v0",), 1), load_v0], why="`v0` was overwritten.")
    yield _reload_case([("store", ("v0",), 0), load_v0], why="A store leaves its register alone.")
    yield _reload_case([load_v0, ("store", ("v1",), 0), load_v0], why="The slot has changed.")
    yield _reload_case(
        [load_pair, ("other", ("v1",), None), load_pair], why="Half was overwritten."
    )
    shifted: Line = "reload", ("v1", "v2"), 0
    yield _reload_case([load_pair, shifted, load_pair], why="`v1` has the slot's other dword.")


@exercise(
    "Keep a dictionary from each register to the slot, and the dword of it, that it is a copy of.",
    "A write to a register removes its entry. A store removes every entry for that slot, and then "
    "adds its own registers. A reload is needless if all its entries are there already.",
)
def needless_reloads(answer: Any) -> Praise:
    passed = compare(answer, _small_reload_cases())
    transpose, unsplit = load("transpose", "gfx906"), Policies(may_split=never_split)
    results = {
        "nearby_uses": allocate(load("nearby_uses"), vgprs=3),
        "two_waits": allocate(load("two_waits"), vgprs=3),
        "transpose in 16 VGPRs": allocate(transpose, vgprs=16),
        "the same, never split": allocate(transpose, vgprs=16, policies=unsplit),
    }
    rows = []
    for label, result in results.items():
        lean, instructions = result.after.copy(), list(result.after.instructions())
        code = [_line(each) for each in instructions]
        compare(answer, [_reload_case(code, label)])
        needless = {instructions[row].id for row in answer(code)}
        for block in lean.blocks:
            block.instructions = [each for each in block.instructions if each.id not in needless]
        faults = find_faults(result.before, lean)
        rows.append((result.tallies["reloads"].number, len(needless), len(faults)))
    table = tables.Table(rows, index=list(results), columns=["reloads", "removed", "faults"])
    return f"{passed} Here is your pass at work, with the checker's verdict.", table
