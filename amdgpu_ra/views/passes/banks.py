"""Frames for amdgpu-regbanks-reassign: stalls, candidates, their weights, and moves."""

from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.passes.banks_events import (
    BankChanged,
    BankSearched,
    BanksPriced,
    StallFound,
    StallsCounted,
)
from amdgpu_ra.passes.banks_stalls import place_of
from amdgpu_ra.passes.reassigning import CeilingSet
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.views.passes.places import Places
from amdgpu_ra.views.passes.sentences import barrier, said
from amdgpu_ra.views.passes.work import Page, Work
from amdgpu_ra.views.stepper.panes import Row, Table, Track
from amdgpu_ra.views.stepper.storyboard import Storyboard


def add_frames(board: Storyboard, work: Work) -> None:
    if not work.events.of(StallFound):
        board.add(
            "The registers given out so far cause no stall.",
            Page("Code", work.before).pane,
            kind="total",
        )
        return
    places = Places(board, work, ["vgpr", "sgpr"])
    places.matrix.title = "Matrix, with each register's bank"
    places.matrix.tracks = [Track(f"{each.short} b{_bank(each)}") for each in places.tracks]
    marks: dict[Instruction, str] = {}
    why = Table("Why", (), [], width=5)
    for event in work.events:
        places.apply(event)
        regs: list[VirtReg] = []
        outlines = []
        if isinstance(event, StallFound):
            kind, marks, why = "stall", {event.instruction: "conflict"}, _inputs(event)
            regs = [each.reg for each in event.candidates]
        elif isinstance(event, BanksPriced):
            kind, marks, why = "price", {event.candidate.instruction: "focus"}, _prices(event)
            regs = [event.candidate.reg]
        elif isinstance(event, BankSearched):
            kind, regs, why = "search", [event.reg], _search(event)
            outlines = [places.bar(event.reg, event.found, "chosen")] if event.found else []
        elif isinstance(event, BankChanged):
            kind, regs = "move", [event.reg]
        elif isinstance(event, StallsCounted):
            rows = [["before", event.before], ["after", event.after]]
            kind, marks, why = "total", {}, Table("Estimate", ("when", "stalls"), rows, width=5)
        elif isinstance(event, CeilingSet):
            kind = "start"
        else:
            continue
        panes = *places.shown(regs, outlines), places.code(marks), why
        board.add(said(event), *panes, kind=kind, about=[*map(str, regs)])
    places.finish()


def _bank(register: PhysReg) -> int:
    place = place_of(register)
    assert place, f"{register} is in no bank"
    return place.bank


def _inputs(event: StallFound) -> Table:
    rows = []
    for read in event.reads:
        reg = read.operand.reg
        meets = any(read.meets(other) for other in event.reads if other is not read)
        outlook = "has no free bank" if meets else ""
        if own := [each for each in event.candidates if each.reg is reg]:
            best = max(own, key=lambda each: each.weight.total)
            outlook = f"weight {best.weight.total}; free banks {str(list(best.free_banks))[1:-1]}"
        elif reg in event.pinned:
            outlook = event.pinned[reg].value
        name = reg.short if isinstance(reg, PhysReg) else str(reg)
        banks = ", ".join(map(str, sorted(read.banks))) or "read already"
        rows.append(Row([name, banks, outlook], "conflict" if meets else ""))
    return Table("Inputs", ("input", "bank", "candidate?"), rows, width=5)


def _prices(event: BanksPriced) -> Table:
    rows = [Row([f"{_bank(event.register)} (now)", str(event.stalls)], "focus")]
    for bank, stalls in event.stalls_by_bank.items():
        rows.append(Row([str(bank), str(stalls)], "chosen" if stalls < event.stalls else "muted"))
    depth, written, is_narrower = event.candidate.weight
    title = f"Weight: 10 × {depth} loops + {written} just written + {is_narrower:d} narrower"
    return Table(title, ("bank", "stalls of all its readers"), rows, width=5)


def _search(event: BankSearched) -> Table:
    rows = [Row([to.short, barrier(each)], "conflict") for to, each in event.obstacles.items()]
    if event.found:
        rows.append(Row([event.found.short, "free"], "chosen"))
    return Table(f"Bank {event.bank}", ("register", "verdict"), rows, limit=12, width=5)
