"""Frames for amdgpu-nsa-reassign, and for the shrink that follows it."""

from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.passes.nsa import Classified, GaveUp, MadeContiguous, RunSearched, Setback, Status
from amdgpu_ra.passes.nsa_shrink import NotShrunk, Shrunk, addresses
from amdgpu_ra.passes.reassigning import CeilingSet
from amdgpu_ra.regalloc.events import Assigned
from amdgpu_ra.target.registers import register
from amdgpu_ra.views.passes.places import Places
from amdgpu_ra.views.passes.sentences import barrier, name_of, run_tried, said, shorts
from amdgpu_ra.views.passes.work import Page, Work
from amdgpu_ra.views.stepper.panes import FOREVER, Row, Table
from amdgpu_ra.views.stepper.storyboard import Storyboard
from amdgpu_ra.views.words import count, listed

MAX_RUNS_SHOWN = 4
"""Of one search's failures, this many get a frame each. The table has them all."""


def add_frames(board: Storyboard, work: Work) -> None:
    _Frames(board, work).add_all()


def _ranges(instruction: Instruction) -> list[VirtReg]:
    return [each.reg for each in addresses(instruction) if isinstance(each.reg, VirtReg)]


class _Frames:
    def __init__(self, board: Storyboard, work: Work) -> None:
        self.board, self.work = board, work
        self.places = Places(board, work, ["vgpr"])
        self.rows: dict[int, list[Row]] = {}
        """The statuses that each instruction has had, by its id."""
        self.statuses = Table("Image instructions", ("for", "status", "why"), [], width=5)

    def add_all(self) -> None:
        undoing: Instruction | None = None
        for event in self.work.events:
            self.places.apply(event)
            if isinstance(event, CeilingSet):
                self.add(said(event) + self.disagreement(), None, "start")
            elif isinstance(event, Classified):
                why = f"{event.pinned} {event.pin.value}" if event.pin else shorts(event.registers)
                self.set_status(event.instruction, event.status, why)
                self.add(said(event), event.instruction, "status")
            elif isinstance(event, RunSearched):
                self.search(event)
            elif isinstance(event, MadeContiguous):
                self.set_status(event.instruction, Status.CONTIGUOUS, shorts(event.new))
                self.add(said(event), event.instruction, "move")
            elif isinstance(event, GaveUp):
                why = event.setback.name.lower().replace("_", " ")
                self.set_status(event.instruction, Status.NON_CONTIGUOUS, why)
                self.add(said(event), event.instruction, "refuse", event.broken)
                undoing = None if event.setback is Setback.REPEATED else event.instruction
            elif isinstance(event, Assigned) and undoing and event.reg is _ranges(undoing)[-1]:
                back = shorts(self.places.where[reg] for reg in _ranges(undoing))
                self.add(f"The addresses are back in {back}.", undoing, "undo")
                undoing = None
        made = self.work.events.of(MadeContiguous)
        saved = sum(each.bytes_saved for each in made)
        total = (
            f"The pass made {count(len(made), 'instruction')} contiguous, to save {saved} bytes."
        )
        self.add(total, None, "total")
        self.statuses.rows = [row for rows in self.rows.values() for row in rows]
        self.places.finish()

    def disagreement(self) -> str:
        strays = list(self.places.strays)
        return f" The map has {listed(strays)}, but the matrix does not." if strays else ""

    def set_status(self, instruction: Instruction, status: Status, why: str) -> None:
        rows, now = self.rows.setdefault(instruction.id, []), self.board.now
        if rows:
            rows[-1] = rows[-1]._replace(until=now)
        style = {Status.CONTIGUOUS: "chosen", Status.NON_CONTIGUOUS: ""}.get(status, "muted")
        name = name_of(instruction) if instruction.opcode.result_count else "a store"
        rows.append(Row([name, status.name, why], style, now, FOREVER))

    def add(
        self, words: str, code: Instruction | None, kind: str, broken: tuple[Instruction, ...] = ()
    ) -> None:
        regs = _ranges(code) if code else []
        marks = dict.fromkeys(broken, "conflict") | ({code: "focus"} if code else {})
        panes = *self.places.shown(regs), self.places.code(marks), self.statuses
        self.board.add(words, *panes, kind=kind, about=[*map(str, regs)])

    def search(self, event: RunSearched) -> None:
        regs, places = _ranges(event.instruction), self.places
        about, code = [*map(str, regs)], places.code({event.instruction: "focus"})
        self.add(
            f"{listed(regs)} leave both the map and the matrix.", event.instruction, "unassign"
        )
        rows: list[Row] = []
        table = Table("Runs tried", ("from", "verdict"), rows, limit=12, width=5)
        for at, tried in enumerate(event.failures):
            why = f"{tried.reg} in {tried.register.short}: {barrier(tried.obstacle)}"
            rows.append(Row([tried.start.short, why], "conflict", self.board.now))
            if at < MAX_RUNS_SHOWN:
                run = (register(f"vgpr{tried.start.index + n}") for n in range(len(regs)))
                bars = [
                    places.bar(reg, to, "conflict" if reg is tried.reg else "focus")
                    for reg, to in zip(regs, run, strict=True)
                ]
                panes = places.shown(regs, bars, [tried.obstacle])
                self.board.add(run_tried(tried), *panes, code, table, kind="try", about=about)
        bars = []
        if event.found:
            rows.append(Row([event.found[0].short, "free"], "chosen", self.board.now))
            bars = [places.bar(*pair, "chosen") for pair in zip(regs, event.found, strict=True)]
        panes = places.shown(regs, bars)
        self.board.add(said(event), *panes, code, table, kind="search", about=about)


def add_shrinking(board: Storyboard, work: Work) -> None:
    before, after = Page("Before", work.before, 6), Page("After", work.after, 6)
    for event in work.events:
        if isinstance(event, Shrunk | NotShrunk):
            code = [event.instruction]
            kind, style = ("shrink", "chosen") if isinstance(event, Shrunk) else ("keep", "muted")
            panes = before.marked(focus=code), after.marked(**{style: code})
            board.add(said(event), *panes, kind=kind)
    shrunk = work.events.of(Shrunk)
    saved = sum(each.old_bytes - each.new_bytes for each in shrunk)
    total = f"{count(len(shrunk), 'instruction')} shrank, which saves {saved} bytes."
    board.add(total, after.marked(chosen=[each.instruction for each in shrunk]), kind="total")
