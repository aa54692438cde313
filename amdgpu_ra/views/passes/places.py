"""The register map and the matrix, side by side, as a pass after greedy changes them."""

from collections.abc import Mapping, Sequence

from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.regalloc.events import Assigned, RunStarted, Unassigned
from amdgpu_ra.target.registers import PhysReg, register
from amdgpu_ra.trace import Event, PassStarted
from amdgpu_ra.views.passes.work import Work
from amdgpu_ra.views.stepper.greedy.code import EDITS, Code
from amdgpu_ra.views.stepper.panes import FOREVER, Bar, Ranges, Row, Shown, Table, Track
from amdgpu_ra.views.stepper.storyboard import Storyboard


class Places:
    """Give it each event in turn. `files` are the register files to show."""

    def __init__(self, board: Storyboard, work: Work, files: Sequence[str]) -> None:
        self._board, self._files = board, files
        name = _run_under_way(work)
        runs = work.result.runs
        self._allocation = next((each for each in reversed(runs) if each.name == name), runs[-1])
        self._code = Code(work.result)
        self.where: dict[VirtReg, PhysReg] = {}
        """The register map, as the events so far have left it."""
        for event in work.earlier:
            if isinstance(event, EDITS):
                self._code.apply(event, 0)
            elif isinstance(event, RunStarted):
                self.where.clear()
            elif isinstance(event, Assigned):
                self.where[event.reg] = event.register
            elif isinstance(event, Unassigned):
                self.where.pop(event.reg, None)
        self._code.finish()
        # What greedy added is old news by now.
        lines = self._code.pane.data()["lines"]
        self._code.pane.lines = [each._replace(change="") for each in lines]
        # A replaced `enter_clone` may have written to the map without an event.
        first = {each.reg: each.register for each in reversed(work.events.of(Unassigned))}
        self.where = self._allocation.register_map | first | self.where if name else first
        held = {reg for row in self._allocation.matrix.rows.values() for reg in row.owners}
        self.strays = {reg: to for reg, to in self.where.items() if reg not in held}
        """The ranges that are in the map and not in the matrix."""
        self._since = dict.fromkeys(self.where, board.now)
        self._stays: list[tuple[VirtReg, PhysReg, int, int]] = []

        used = [*self.where.values(), *(each.register for each in work.events.of(Assigned))]
        self.tracks = [
            register(f"{file}{index}")
            for file in files
            for index in range(max((r.index + r.width for r in used if r.file == file), default=0))
        ]
        self._rows = {(each.file, each.index): row for row, each in enumerate(self.tracks)}
        tracks = [Track(each.short) for each in self.tracks]
        length, sections = len(self._code.positions), self._code.sections
        self.matrix = Ranges("Matrix", tracks, length, [], sections, width=9)

    def apply(self, event: Event) -> None:
        if isinstance(event, Assigned):
            self.where[event.reg], self._since[event.reg] = event.register, self._board.now
        elif isinstance(event, Unassigned):
            del self.where[event.reg]
            self._stays.append((event.reg, event.register, self._since[event.reg], self._board.now))

    def finish(self) -> None:
        stays = [(reg, to, self._since[reg], FOREVER) for reg, to in self.where.items()]
        bars = []
        for reg, to, since, until in self._stays + stays:
            if since < until and to.file in self._files:
                self._code.tags.setdefault(str(reg), []).append((since, until, to.short))
                if reg not in self.strays:
                    bars.append(self.bar(reg, to, to.file)._replace(since=since, until=until))
        self.matrix.bars = bars

    def bar(self, reg: VirtReg, to: PhysReg, style: str) -> Bar:
        """`reg` as it would lie in `to`. Above the last track, it is not drawn."""
        matrix, x = self._allocation.matrix, self._code.x
        boxes = [
            (x(start), x(end), offset * matrix.grain / 2, matrix.grain / 2)
            for offset, spans in matrix.cells(self._allocation.intervals[reg])
            for start, end in spans
        ]
        return Bar(str(reg), self._rows.get((to.file, to.index)), boxes, style)

    def code(self, marks: Mapping[Instruction, str]) -> Shown:
        keys = self._code.by_id
        return self._code.pane.marked({keys[i.id]: marks[i] for i in marks if i.id in keys})

    def shown(
        self,
        focus: Sequence[VirtReg] = (),
        outlines: Sequence[Bar] = (),
        blockers: Sequence[object] = (),
    ) -> tuple[Table, Shown]:
        """The map's entries for the ranges in `focus` and for any strays, and the whole matrix."""
        rows = [
            Row([str(reg), self.where[reg].short if reg in self.where else "none"], "focus")
            for reg in dict.fromkeys(focus)
            if reg not in self.strays
        ]
        rows += [Row([str(reg), to.short], "conflict") for reg, to in self.strays.items()]
        others = [reg for reg in self.where if reg not in focus and reg not in self.strays]
        others = [reg for reg in others if self.where[reg].file in self._files]
        # A copy of a long map in every frame would grow as the square of the function.
        if len(others) <= 12:
            rows += [Row([str(reg), self.where[reg].short]) for reg in others]
        else:
            rows.append(Row([f"{len(others)} more", ""], "muted"))
        absent = [self.bar(reg, to, "conflict") for reg, to in self.strays.items()]
        drawn = [each for each in (*outlines, *absent) if each.row is not None]
        marks = {"focus": [*map(str, focus)], "conflict": [*map(str, blockers)]}
        matrix = self.matrix.marked(marks, outlines=drawn)
        return Table("Register map", ("range", "register"), rows, width=3), matrix


def _run_under_way(work: Work) -> str | None:
    """A run with no ranges announces nothing, and then there are none to show."""
    name = None
    for event in work.earlier:
        if isinstance(event, RunStarted):
            name = event.name
        elif event == PassStarted("virtregrewriter"):
            name = None
    return name
