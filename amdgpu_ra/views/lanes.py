"""A simulated wave as a storyboard: its lanes under EXEC, one instruction to a step."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import IMPLICIT, Instruction, RegOperand, VirtReg
from amdgpu_ra.verify.simulator import Run, SimulationError, Step, Store, Write
from amdgpu_ra.verify.simulator.memory import GlobalMemory, Region
from amdgpu_ra.verify.simulator.run import named_register
from amdgpu_ra.verify.simulator.values import UNDEFINED, from_cells, mask_to_lanes
from amdgpu_ra.verify.simulator.wave import Wave, plain, width_of
from amdgpu_ra.views import lane_words as words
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
    screen = _Screen(board, _State(run.fn, run.inputs[wave]), steps, lanes, registers)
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


class _State:
    """A wave's registers and scratch, rebuilt from its history."""

    def __init__(self, fn: Function, inputs: Iterable[Write]) -> None:
        self.fn = fn
        self.wave = Wave(fn, 0, GlobalMemory(b""), Region("LDS", 0))
        self.operand = cache(partial(named_register, fn))
        self._scratch: dict[str, dict[int, int | None]] = {}
        for write in inputs:
            self._write(self.operand(write.register), write)

    def apply(self, step: Step) -> None:
        # The instruction's own operand knows whether the rest of a tuple becomes undefined.
        results = {plain(each): each for each in step.instruction.regs if each.is_def}
        for write in step.writes:
            self._write(results.get(write.register) or self.operand(write.register), write)
        for store in step.stores:
            for name, value in zip(_scratch_rows(store), store.values, strict=False):
                self._scratch.setdefault(name, {})[store.lane] = value

    def _write(self, operand: RegOperand, write: Write) -> None:
        rows = [[UNDEFINED if each is None else each for each in row] for row in write.values]
        if write.lanes is None:
            self.wave.write(operand, [row[0] for row in rows])
        else:
            cells = [self.wave.spread(0) for _ in rows]
            for cell, row in zip(cells, rows, strict=True):
                cell[:] = row
            self.wave.write(operand, cells, mask_to_lanes(write.lanes, self.wave.size))
        self.wave.written.clear()

    def vector(self, name: str) -> list[int | None]:
        if name.startswith("%stack."):
            return [self._scratch.get(name, {}).get(lane) for lane in range(self.wave.size)]
        cells = self.wave.vector(self.operand(name))[0].tolist()
        return [None if cell >> 32 else cell for cell in cells]

    def scalar(self, name: str) -> str:
        parts = (from_cells([cell]) for cell in self.wave.read(self.operand(name)))
        return words.scalar([None if unknown else bits for bits, unknown in parts])

    def rows_of(self, operand: RegOperand) -> list[str]:
        """The name of each dword of a vector register."""
        reg = operand.reg
        if not self.wave.is_vector(reg):
            return []
        if not isinstance(reg, VirtReg):
            return [f"{reg.file[0]}{reg.index + at}" for at in range(width_of(operand))]
        dwords = [at for at in range(reg.width) if operand.lanes >> 2 * at & 3]
        return [f"{reg}.sub{at}" for at in dwords] if reg.width > 1 else [str(reg)]

    def touched(self, step: Step) -> tuple[list[str], list[str]]:
        """The vector rows and the scalars that a step names, with results last."""
        code = step.instruction
        named = [each for each in code.regs if not each.flags & IMPLICIT or not code.has("valu")]
        named.sort(key=lambda each: each.is_def)
        rows = [row for each in named for row in self.rows_of(each)]
        rows += [row for store in step.stores[:1] for row in _scratch_rows(store)]
        if "SI_SPILL" in code.opcode.name and code.has("load") and rows:
            rows.insert(0, ".".join(str(code.operands[1]).split(".")[:2]))
        scalars = [
            words.short(plain(each))
            for each in named
            if not self.wave.is_vector(each.reg)
            and not re.match(r"\$(exec|scc|mode|private_rsrc|[sf]p_reg)", plain(each))
        ]
        return rows, scalars


def _scratch_rows(store: Store) -> list[str]:
    if not store.place.startswith("%stack."):
        return []
    offsets = range(store.offset, store.offset + 4 * len(store.values), 4)
    return [store.place + f"+{offset}" * bool(offset) for offset in offsets]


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
        state: _State,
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
        self._has_log = any(not _scratch_rows(s) for step in steps for s in step.stores[:1])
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
            stores = [each for each in step.stores if not _scratch_rows(each)] if step else []
            if stores:
                self._stores.append(Row(words.store_cells(stores), since=self._board.now))
            panes.append(self._log.marked({len(self._stores) - 1: "added"} if stores else {}))
        names = dict.fromkeys(re.sub(r"\.sub\d+|\+\d+", "", name) for name in about)
        self._board.add(sentence, *panes, kind=kind, about=list(names))

    def _grid(self, mask: int, step: Step | None) -> Shown:
        names = ["EXEC", *(self._rows.names if self._pinned is None else self._pinned)]
        written = self._written(step) if step else {}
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
                if written.get(name, 0) >> lane & 1:
                    marks[row, column] = "chosen" if row else "focus"
        title = (
            f"{len(self._lanes)} of {self.state.wave.size} lanes · "
            "outline: just changed · (brackets): inactive · ?: undefined"
        )
        return Grid(title, names, [*map(str, self._lanes)], cells, LANES).marked(marks)

    def _written(self, step: Step) -> dict[str, int]:
        written = {"EXEC": step.exec ^ step.exec_before}
        for write in step.writes:
            for name in self.state.rows_of(self.state.operand(write.register)):
                written[name] = write.lanes or 0
        for store in step.stores:
            for name in _scratch_rows(store):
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
