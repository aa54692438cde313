"""One run's live ranges over its registers, as they come and go."""

from collections.abc import Iterable
from functools import cache
from itertools import groupby

from amdgpu_ra.analysis.intervals import LiveInterval, LiveRange
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.ir.reserved import reserved
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import RunStarted
from amdgpu_ra.target.registers import FIRST_DWORD, PhysReg, register_at
from amdgpu_ra.views.stepper.greedy.code import Code
from amdgpu_ra.views.stepper.panes import FOREVER, Bar, Box, Ranges, Track

_FILES = {"sgpr": ("sgpr",), "vgpr": ("vgpr",), "av": ("vgpr",), "agpr": ("agpr",)}


class Chart:
    """`used` has every register that the run ever assigns. Long runs of others share a row."""

    def __init__(
        self, code: Code, run: Allocation, start: RunStarted, used: set[PhysReg], now: int
    ) -> None:
        self._code, self._run = code, run
        self.boxes: dict[VirtReg, list[Box]] = {}
        """The latest shape of each range, even one that is gone."""
        self.registers: dict[VirtReg, PhysReg] = {}
        self._open: dict[VirtReg, int] = {}
        self._bars: list[Bar] = []
        self._rows: dict[int, int] = {}
        self._tracks: list[Track] = []
        kinds = {run.classes[each.reg].kind for each in start.intervals}
        files = {file for kind in kinds for file in _FILES.get(kind, ())}
        files |= {each.file for each in used}
        usable = {
            file: self._add_file(file, start, used)
            for file in ("sgpr", "vgpr", "agpr")
            if file in files
        }
        self._add_others(used)
        self._add_fixed(start)
        label = " + ".join(f"{number} {file.upper()}s" for file, number in usable.items())
        self.pane = Ranges(
            "Live ranges over registers",
            self._tracks,
            len(code.positions) - 1,
            self._bars,
            code.sections,
            (sum(usable.values()), f"{label} to give"),
            shelves=2,
            width=9,
        )
        for interval in start.intervals:
            self.reshape(interval.reg, interval, now)

    def _add_file(self, file: str, start: RunStarted, used: set[PhysReg]) -> int:
        """Add a file's rows, and give how many of its registers the run may hand out."""
        fn, first = self._run.editor.fn, FIRST_DWORD[file]
        budget: int = getattr(fn.budget, f"{file}s")
        busy = {unit // 2 for unit in start.fixed}
        busy.update(each.unit // 2 + at for each in used for at in range(each.width))
        purposes = {
            each.unit // 2 + at: why
            for each, why in reserved(fn).items()
            for at in range(each.width)
        }
        highest = max((each for each in busy if each < first + budget), default=first)
        masks = {kept for _, kept in self._run.editor.calls}

        def state(dword: int) -> tuple[object, ...]:
            lost = [not kept >> 2 * dword & 1 for kept in masks if dword <= highest]
            if start.allocatable >> 2 * dword & 1:
                return "", "", dword in busy, lost
            if dword in purposes and start.name not in ("wwm", "pre-wwm"):
                return "fixed", f"reserved for {purposes[dword]}", False, lost
            return "fixed", "not for this run", False, lost

        for (style, note, is_busy, _), group in groupby(range(first, first + budget), state):
            dwords = list(group)
            apart = len(dwords) if is_busy or (not style and len(dwords) < 5) else 0 if style else 1
            for dword in dwords[:apart]:
                self._add_row([dword], Track(f"{file[0]}{dword - first}"))
            if rest := dwords[apart:]:
                label = f"{file[0]}{rest[0] - first}" + f"–{rest[-1] - first}" * (len(rest) > 1)
                self._add_row(rest, Track(label, str(style) or "muted", str(note) or "never used"))
        source = fn.budget.sgpr_source if file == "sgpr" else fn.budget.vgpr_source
        note = f"over the budget of {budget}, set by {source}"
        self._add_row([], Track(f"{file[0]}{budget}…", "conflict", note))
        return sum(start.allocatable >> 2 * dword & 1 for dword in range(first, first + budget))

    def _add_others(self, used: set[PhysReg]) -> None:
        """Rows for VCC and the like, if they were handed out."""
        dwords = {each.unit // 2 + at for each in used for at in range(each.width)}
        for dword in sorted(dwords - self._rows.keys()):
            register = register_at(2 * dword, 2)
            self._add_row([dword], Track(register.short if register else ""))

    def _add_row(self, dwords: Iterable[int], track: Track) -> None:
        self._rows |= dict.fromkeys(dwords, len(self._tracks))
        self._tracks.append(track)

    def _add_fixed(self, start: RunStarted) -> None:
        for unit, part in start.fixed.items():
            whole = start.fixed.get(unit ^ 1) == part
            if unit // 2 in self._rows and not (whole and unit % 2):
                boxes = self._boxes(part, unit % 2 / 2, 1 if whole else 0.5)
                row = self._rows[unit // 2]
                self._bars.append(Bar("", row, boxes, "fixed", note="the code names it"))
        lost: dict[int, list[tuple[int, int]]] = {}
        for slot, kept in self._run.editor.calls:
            if kept not in lost:
                safe = {row for dword, row in self._rows.items() if kept >> 2 * dword & 1}
                rows = set(self._rows.values()) - safe
                lost[kept] = _stretches(sum(1 << row for row in rows))
            x = self._code.x(slot)
            boxes = [(x, x + 0.25, first, size) for first, size in lost[kept]]
            self._bars.append(Bar("", 0, boxes, "call", note="a call overwrites it"))

    def _boxes(self, part: LiveRange, below: float, height: float) -> list[Box]:
        x = self._code.x
        boxes: list[Box] = []
        for start, end, _ in part:
            left = x(start)
            if boxes and boxes[-1][1] == left:
                left = boxes.pop()[0]
            boxes.append((left, x(end), below, height))
        return boxes

    def row(self, register: PhysReg) -> float | None:
        row = self._rows.get(register.unit // 2)
        return row + 0.5 if row is not None and register.unit % 2 else row

    def bar(self, reg: VirtReg, style: str, row: float | None = 0) -> Bar:
        return Bar(str(reg), row, self.boxes.get(reg, ()), style)

    def reshape(self, reg: VirtReg, interval: LiveInterval | None, now: int) -> None:
        self._close(reg, now)
        if interval and interval.main:
            self.boxes[reg] = [
                box
                for lanes, part in interval.parts.items()
                for first, size in _stretches(lanes)
                for box in self._boxes(part, first / 2, size / 2)
            ]
            self._open[reg] = now

    def move(self, reg: VirtReg, register: PhysReg | None, now: int) -> None:
        if reg in self._open:
            self._close(reg, now)
            self._open[reg] = now
        if register:
            self.registers[reg] = register
        else:
            self.registers.pop(reg, None)

    def finish(self) -> None:
        for reg in list(self._open):
            self._close(reg, FOREVER)

    def _close(self, reg: VirtReg, now: int) -> None:
        since = self._open.pop(reg, now)
        if since == now:
            return
        if register := self.registers.get(reg):
            style = register.file if register.file in ("vgpr", "agpr") else "sgpr"
            row, note = self.row(register), register.short
            self._code.tags.setdefault(str(reg), []).append((since, now, note))
        else:
            row, style, note = None, "", ""
        self._bars.append(Bar(str(reg), row, self.boxes[reg], style, since, now, note))


@cache
def _stretches(mask: int) -> list[tuple[int, int]]:
    """The first bit and the length of each run of ones."""
    runs = groupby(range(mask.bit_length()), lambda bit: mask >> bit & 1)
    return [(bits[0], len(bits)) for is_set, group in runs if is_set and (bits := list(group))]
