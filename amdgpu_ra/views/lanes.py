"""A simulated wave as a storyboard: its lanes under EXEC, one instruction to a step."""

import re
from collections.abc import Iterable, Sequence

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.verify.simulator import Run, SimulationError, Step
from amdgpu_ra.views import lane_words as words
from amdgpu_ra.views.lane_state import State, scratch_rows
from amdgpu_ra.views.rows import brief
from amdgpu_ra.views.stepper import Cell, Grid, Line, Listing, Row, Storyboard, Table
from amdgpu_ra.views.stepper.panes import Pane, Shown
from amdgpu_ra.views.words import count

LANES, VECTOR_ROWS, SCALAR_ROWS = 16, 7, 6
STEPS_AT_EACH_END = 1000
_JUMPS = {
    "exec": "focus",
    "store": "spill",
    "fault": "conflict",
    "replay": "copy",
    "error": "conflict",
}


def storyboard(
    outcome: Run | SimulationError,
    start: int | str | None = None,
    follow: object = None,
    *,
    wave: int | None = None,
    lanes: Iterable[int] | None = None,
    registers: Sequence[str] | None = None,
) -> Storyboard:
    """One wave's steps: by default the wave that failed, or else the first."""
    if not isinstance(outcome, Run | SimulationError):
        raise Error("step takes the result of allocate, run or simulate, or the error of one.")
    run = outcome if isinstance(outcome, Run) else outcome.partial
    if run is None or not run.history:
        raise Error("this run has no steps to show. Simulate it with history=True.")
    cause = "" if isinstance(outcome, Run) else outcome.cause.partition("\n")[0]
    if wave is None:
        wave = run.history[-1].wave if cause else 0
    steps = [each for each in run.history if each.wave == wave]
    if not steps:
        raise Error(f"wave {wave} ran nothing. The waves are 0 to {len(run.inputs) - 1}.")
    board = Storyboard(f"{run.fn.name} on {run.fn.gpu}, wave {wave}", follow=str(follow or ""))
    screen = _Screen(board, State(run.fn, run.inputs[wave]), steps, lanes, registers)
    skipped = range(STEPS_AT_EACH_END, len(steps) - STEPS_AT_EACH_END)
    for at, step in enumerate(steps):
        screen.state.apply(step)
        if at not in skipped:
            screen.show(step, words.narrate(step, steps[at + 1 : at + 2], cause))
        elif at == skipped[-1]:
            screen.show(step, f"The {count(len(skipped), 'step')} up to here are left out.")
    kinds = {frame.kind for frame in board.frames}
    board.jumps = {kind: style for kind, style in _JUMPS.items() if kind in kinds}
    if start is not None or cause:
        board.start = board.poster = _opening(board, "end" if start is None else start)
    return board


def _opening(board: Storyboard, start: int | str) -> int:
    if start == "end":
        return board.now - 1
    if isinstance(start, int) and 1 <= start <= board.now:
        return start - 1
    if start in board.jumps:
        return [frame.kind for frame in board.frames].index(str(start))
    kinds = ", ".join(map(repr, ["end", *board.jumps]))
    raise Error(f"start is a step from 1 to {board.now}, or one of {kinds}; not {start!r}.")


class _Seats:
    """The names in sight. A newcomer takes the seat of the one that has been idle the longest."""

    def __init__(self, names: Iterable[str], room: int) -> None:
        self.names = list(dict.fromkeys(names))[:room]
        self._by_age = self.names[::-1]

    def admit(self, names: Sequence[str]) -> None:
        for name in sorted(names[-len(self.names) :], key=lambda each: each not in self.names):
            leaving = name if name in self.names else self._by_age[0]
            self.names[self.names.index(leaving)] = name
            self._by_age.remove(leaving)
            self._by_age.append(name)


class _Screen:
    """Adds the frames, starting with the one before any instruction."""

    def __init__(
        self,
        board: Storyboard,
        state: State,
        steps: list[Step],
        lanes: Iterable[int] | None,
        registers: Sequence[str] | None,
    ) -> None:
        self._board, self.state, size = board, state, state.wave.size
        self._lanes = list(range(LANES) if lanes is None else lanes)
        if not self._lanes or not all(lane in range(size) for lane in self._lanes):
            raise Error(f"lanes takes some of the numbers 0 to {size - 1}, such as range(8).")
        touched = [state.touched(step) for step in steps]
        self._rows = _Seats((row for rows, _ in touched for row in rows), VECTOR_ROWS)
        self._scalars = _Seats((name for _, names in touched for name in names), SCALAR_ROWS)
        self._pinned = None if registers is None else self._rows_named(registers)
        self._code, self._keys = _listing(state.fn)
        self._stores: list[Row] = []
        self._log = Table("Stores", ("to", "at bytes", "values", "from"), self._stores, width=12)
        self._has_log = any(not scratch_rows(s) for step in steps for s in step.stores[:1])
        mask = steps[0].exec_before
        self._add(f"The wave starts with {words.active(mask, size)}.", mask, None)

    def _rows_named(self, names: Sequence[str]) -> list[str]:
        rows = []
        for name in [names] if isinstance(names, str) else names:
            is_slot = name.startswith("%stack.")
            found = [name] if is_slot else self.state.rows_of(self.state.operand(name))
            if not found:
                raise Error(f"registers takes vector registers and slots, and {name} is scalar.")
            rows += found
        return rows

    def show(self, step: Step, sentence: str) -> None:
        rows, scalars = self.state.touched(step)
        self._rows.admit(rows)
        self._scalars.admit(scalars)
        self._add(sentence, step.exec, step, [*reversed(rows), *reversed(scalars)])

    def _add(self, sentence: str, mask: int, step: Step | None, about: Sequence[str] = ()) -> None:
        kind = _kind(step) if step else ""
        style = "conflict" if kind in ("fault", "error") else "focus"
        code = self._code.marked({self._keys[step.instruction.id]: style} if step else {})
        panes: list[Pane | Shown] = [self._grid(mask, step), code, self._table(mask, step)]
        if self._has_log:
            stores = [each for each in step.stores if not scratch_rows(each)] if step else []
            if stores:
                self._stores.append(Row(words.store_cells(stores), since=self._board.now))
            panes.append(self._log.marked({len(self._stores) - 1: "added"} if stores else {}))
        names = dict.fromkeys(re.sub(r"\.sub\d+|\+\d+", "", name) for name in about)
        self._board.add(sentence, *panes, kind=kind, about=list(names))

    def _grid(self, mask: int, step: Step | None) -> Shown:
        names = ["EXEC", *(self._rows.names if self._pinned is None else self._pinned)]
        outlined = self._outlined(step) if step else {}
        cells, marks = [], {}
        for row, name in enumerate(names):
            values = self.state.vector(name) if row else []
            style = "spill" if name.startswith("%stack.") else "agpr" if name[0] == "a" else "vgpr"
            for column, lane in enumerate(self._lanes):
                is_on = bool(mask >> lane & 1)
                if row:
                    text = words.dword(values[lane])
                    tint = style if values[lane] is not None else ""
                    cell = (text, tint) if is_on else (f"({text})", "muted")
                else:
                    cell = ("on", "sgpr") if is_on else ("off", "muted")
                cells.append(Cell(row, column, *cell))
                if outlined.get(name, 0) >> lane & 1:
                    marks[row, column] = "focus"
        title = (
            f"{len(self._lanes)} of {self.state.wave.size} lanes · "
            "outline: just touched · (brackets): inactive · ?: undefined"
        )
        return Grid(title, names, [*map(str, self._lanes)], cells, LANES).marked(marks)

    def _outlined(self, step: Step) -> dict[str, int]:
        """For each row, the lanes that were written, or the one that was read into an SGPR."""
        written = {"EXEC": step.exec ^ step.exec_before}
        if step.writes and (lane := words.lane_read(step)) is not None:
            written |= dict.fromkeys(self.state.rows_of(step.instruction.regs[1]), 1 << lane)
        for write in step.writes:
            for name in self.state.rows_of(self.state.operand(write.register)):
                written[name] = write.lanes or 0
        for store in step.stores:
            for name in scratch_rows(store):
                written[name] = written.get(name, 0) | 1 << store.lane
        return written

    def _table(self, mask: int, step: Step | None) -> Shown:
        values = {"EXEC": f"{mask:#x}", "SCC": self.state.scalar("scc")}
        values |= {words.label(name): self.state.scalar(name) for name in self._scalars.names}
        written = {words.label(each.register) for each in step.writes} if step else set()
        marks = {at: "added" for at, name in enumerate(values) if name in written}
        rows = [Row(pair) for pair in values.items()]
        return Table("Scalars", (), rows, width=4).marked(marks)


def _kind(step: Step) -> str:
    if step.kind != "run":
        return step.kind
    return "exec" if step.exec != step.exec_before else "store" if step.stores else ""


def _listing(fn: Function) -> tuple[Listing, dict[int, int]]:
    """The code with its row numbers, and the line of each instruction."""
    lines: list[Line] = []
    keys, row = {}, 0
    for block in fn.blocks:
        lines.append(Line(f"bb.{block.index}:", len(lines)))
        for code in block.instructions:
            if code.opcode.is_debug:
                continue
            for at, part in enumerate(code.parts):
                keys[part.id] = len(lines)
                lines.append(Line(f"  {_text(part)}", len(lines), "" if at else str(row)))
            row += 1
    return Listing("Code", lines, width=8), keys


def _text(code: Instruction) -> str:
    """With physical registers under the names that the grid gives them."""
    return re.sub(r"\$[sva]gpr\d\w*", lambda found: words.short(found[0]), brief(code))
