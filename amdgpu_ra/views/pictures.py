"""Pictures of a function: its live ranges beside its code, and its control-flow graph."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from math import log2
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.path import Path

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.analysis.frequency import block_frequencies
from amdgpu_ra.analysis.intervals import LiveRange
from amdgpu_ra.analysis.pressure import dwords
from amdgpu_ra.analysis.slots import SPACING, Entry, Slot
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.result import Result
from amdgpu_ra.views.canvas import FAINT, INK, SHADE, WIDTH, Picture, styled
from amdgpu_ra.views.cfg_layout import NODE_HEIGHT, NODE_WIDTH, layout
from amdgpu_ra.views.palette import COLOURS
from amdgpu_ra.views.rows import FILES, Rows, Window, checked_file, lanes_name, one_line, original
from amdgpu_ra.views.words import count

MAX_ROWS, MAX_COLUMNS, MAX_BLOCKS = 80, 64, 80
_CHARACTER, _LINE = 0.071, 0.215
"""The width of a character and the height of a line of code, in inches."""
_SLOT_OFFSETS = {"B": -0.5, "e": -0.32, "r": 0.0, "d": 0.35}
_STRIPE, _MAX_STRIPES = 0.4, 8
"""A dword's width as a share of the column pitch, and the most dwords that widen a column."""


class _Column(NamedTuple):
    label: str
    reg: VirtReg
    lanes: int
    part: LiveRange

    @property
    def bar(self) -> float:
        """The width of its bar, as a share of the column pitch."""
        return _STRIPE * min(dwords(self.lanes), _MAX_STRIPES)


@styled
def live_ranges(
    subject: Function | Result,
    window: Window | None = None,
    *,
    file: str | None = None,
    registers: Iterable[str | int | VirtReg] | None = None,
    subranges: bool = False,
    slots: bool = True,
    mark: Iterable[int] | int = (),
) -> Picture:
    """The code, a bar for each live range, and the pressure. A dot writes and a tick reads.

    A tuple's bar has a stripe for each dword, drawn where that dword is live.
    Lines are labelled by slot index, or with `slots=False` by row. For a result, each range is
    headed by the register that it got.
    """
    rows = Rows(original(subject))
    shown = rows.within(window)
    if not 0 < len(shown) <= MAX_ROWS:
        raise Error(f"{len(shown)} rows cannot be drawn. Pass a window= of 1 to {MAX_ROWS} rows.")
    first, last = rows.entries[shown[0]], rows.entries[shown[-1]]
    first = first if first.previous.instruction else first.previous
    entries = [each for each in rows.liveness.slots if first.number <= each.number <= last.number]
    columns = [
        column
        for reg in _chosen(rows, registers, file)
        for column in _columns(subject, rows, reg, subranges)
        if column.part.overlaps(first.base, last.dead)
    ]
    if len(columns) > MAX_COLUMNS:
        raise Error(f"{len(columns)} ranges are too many. Narrow them with file= or registers=.")
    used = {rows.file_of(each.reg) for each in columns}
    files = [checked_file(file)] if file else [each for each in FILES if each in used]
    marked = {mark} if isinstance(mark, int) else set(mark)

    pitch = 0.25 if len(columns) <= 16 else 0.16
    edges = list(accumulate((pitch * (each.bar + 1 - _STRIPE) for each in columns), initial=0.0))
    limit = max(40, int((WIDTH - edges[-1] - 0.5 * len(files) - 0.7) / _CHARACTER))
    texts = [f"  {one_line(e.code, limit)}" if e.instruction else f"bb.{e.block}:" for e in entries]
    left = 0.65 + _CHARACTER * max(map(len, texts)) + 0.2
    right = left + edges[-1]
    width = right + 0.5 * len(files) + 0.15
    heading = max((len(each.label) for each in columns), default=2) * _CHARACTER / _LINE + 0.6
    axes = _blank(width, (len(entries) + heading + 0.4) * _LINE)
    axes.set(xlim=(0, width), ylim=(len(entries) - 0.3, -0.7 - heading))

    for y, (entry, text) in enumerate(zip(entries, texts, strict=True)):
        row = rows.row_of.get(entry)
        _shade_line(axes, y, is_header=row is None, is_marked=row in marked)
        number = "" if row is None else str(row)
        label = str(entry.base) if slots else number
        _code(axes, 0.52, y, label, ha="right", color=FAINT)
        _code(axes, 0.65, y, text)
    _code(axes, 0.52, -1, "slot" if slots else "row", ha="right", color=FAINT)
    for at, each in enumerate(files):
        _pressure_column(axes, rows, entries, each, right + 0.5 * at + 0.3)
    for at, column in enumerate(columns):
        centre = left + (edges[at] + edges[at + 1]) / 2
        _draw_range(axes, rows, column, centre, pitch, first.number, len(texts))
    assert isinstance(axes.figure, Figure)
    return Picture(axes.figure, "\n".join(f"{each.label} {each.part}" for each in columns))


def _chosen(
    rows: Rows, registers: Iterable[str | int | VirtReg] | None, file: str | None
) -> list[VirtReg]:
    """Those that are ever live, in the order given, or else in the order that they start."""
    live = {reg: each.start for reg, each in rows.liveness.intervals.items() if each.main}
    chosen = sorted(live, key=live.__getitem__) if registers is None else rows.registers(registers)
    return [reg for reg in chosen if reg in live and file in (None, rows.file_of(reg))]


def _shade_line(axes: Axes, y: int, is_header: bool, is_marked: bool) -> None:
    if is_header or is_marked:
        colour, alpha = (SHADE, 1) if is_header else (COLOURS["focus"], 0.45)
        axes.axhspan(y - 0.5, y + 0.5, color=colour, alpha=alpha, linewidth=0, zorder=0)
    axes.axhline(y + 0.5, color=SHADE, linewidth=0.6, zorder=0)


def _pressure_column(axes: Axes, rows: Rows, entries: list[Entry], file: str, x: float) -> None:
    _code(axes, x, -1, file.upper(), ha="center")
    for y, entry in enumerate(entries):
        if entry in rows.row_of:
            _code(axes, x, y, str(getattr(rows.pressures[rows.row_of[entry]], file)), ha="center")


def _columns(subject: Function | Result, rows: Rows, reg: VirtReg, split: bool) -> list[_Column]:
    interval, suffix = rows.liveness.intervals[reg], ""
    if isinstance(subject, Result):
        register = subject.assignment.get(reg)
        suffix = f" → {register.short if register else 'none'}"
    if not split or not interval.subranges:
        return [_Column(f"{reg}{suffix}", reg, reg.lanes, interval.main)]
    return [
        _Column(f"{reg}.{lanes_name(lanes)}{suffix}", reg, lanes, part)
        for lanes, part in sorted(interval.subranges.items())
    ]


def _stripes(rows: Rows, column: _Column) -> list[list[LiveRange]]:
    """For each dword of the column, the ranges in which some of it is live."""
    subranges = rows.liveness.intervals[column.reg].subranges or {column.lanes: column.part}
    masks = (column.lanes & 3 << 2 * at for at in range(column.reg.width))
    return [[part for lanes, part in subranges.items() if lanes & mask] for mask in masks if mask]


def _draw_range(
    axes: Axes, rows: Rows, column: _Column, x: float, pitch: float, origin: int, lines: int
) -> None:
    def y_of(slot: Slot) -> float:
        return (slot.entry.number - origin) / SPACING + _SLOT_OFFSETS[slot.kind]

    _code(axes, x, -0.7, column.label, rotation=90, ha="center", va="bottom")
    half, stripes = pitch * column.bar / 2, _stripes(rows, column)
    step = 2 * half / len(stripes)
    colour = COLOURS[rows.file_of(column.reg)]
    for at, parts in enumerate(stripes):
        for start, end, _ in (segment for part in parts for segment in part):
            top, bottom = max(y_of(start), -0.5), min(y_of(end), lines - 0.5)
            if top < bottom:
                corner = x - half + step * (at + 0.1), top
                bar = Rectangle(corner, step * 0.8, bottom - top, facecolor=colour, alpha=0.6)
                axes.add_patch(bar)
    starts = {segment.start.entry: segment.start for segment in column.part}
    for entry in rows.liveness.references(column.reg):
        if not 0 <= y_of(entry.reg) < lines:
            continue
        mine = [op for op in entry.code.regs if op.reg is column.reg and op.lanes & column.lanes]
        if any(op.reads and not op.is_def for op in mine):
            ends = x - half - pitch * 0.2, x + half + pitch * 0.2
            axes.plot(ends, [y_of(entry.reg)] * 2, color=INK, linewidth=1.1)
        if any(op.is_def for op in mine):
            axes.plot([x], [y_of(starts.get(entry, entry.reg))], "o", color=INK, markersize=3.8)


def _blank(width: float, height: float) -> Axes:
    axes = Figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    return axes


def _code(axes: Axes, x: float, y: float, text: str, **style: object) -> None:
    axes.text(x, y, text, family="monospace", size=8.5, va="center").set(**style)


@styled
def control_flow(
    subject: Function | Result, mark: Iterable[int] = (), notes: Mapping[int, str] | None = None
) -> Picture:
    """The blocks, darker the more often they run, and the odds of each branch.

    `mark` outlines blocks, and `notes` replaces the count of instructions in those that it names.
    """
    rows = Rows(subject)
    fn, marked = rows.fn, set(mark)
    if len(fn.blocks) > MAX_BLOCKS:
        raise Error(f"{len(fn.blocks)} blocks are too many to draw. Use tables.frequencies.")
    drawn, counts = layout(fn), block_frequencies(fn, ControlFlow(fn))
    axes = _blank(drawn.width * 2.3, drawn.height * 0.82)
    axes.set(xlim=(0, drawn.width), ylim=(drawn.height, 0))
    lines = []
    for node in drawn.nodes:
        runs = counts[node.block] / counts[0]
        size = sum(1 for _ in rows.liveness.slots.in_block(node.block))
        note = (notes or {}).get(node.block, count(size, "instruction"))
        times = f"{runs:,.0f}" if runs >= 100 else f"{runs:.3g}"
        title = f"bb.{node.block}  runs {times}×"
        grey = str(0.97 - min(0.025 * log2(max(runs, 1)), 0.25))
        corner = node.x - NODE_WIDTH / 2, node.y - NODE_HEIGHT / 2
        box = Rectangle(corner, NODE_WIDTH, NODE_HEIGHT, facecolor=grey, edgecolor=FAINT)
        if node.block in marked:
            box.set(edgecolor=COLOURS["conflict"], linewidth=2.5)
        axes.add_patch(box)
        axes.text(node.x, node.y - 0.1, title, ha="center", va="center", weight="bold")
        axes.text(node.x, node.y + 0.12, note, ha="center", va="center", size=8)
        lines.append(f"{title}, {note}{' (marked)' if node.block in marked else ''}")
    for edge in drawn.edges:
        arrow = FancyArrowPatch(path=Path(edge.points), arrowstyle="-|>", mutation_scale=10)
        arrow.set(color=INK, linewidth=0.9)
        axes.add_patch(arrow)
        if edge.probability < 1:
            (x0, y0), (x1, y1) = edge.points[:2]
            is_straight = len(edge.points) == 2
            x, y = (x1, (y0 + y1) / 2 + 0.05) if is_straight else (x0, y1 + 0.1)
            side = "right" if edge.points[1:3][-1][0] < x0 else "left"
            axes.text(x, y, f"  {edge.probability:.0%}  ", size=7.5, ha=side, va="center")
        lines[edge.source] += f"; to bb.{edge.target} {edge.probability:.0%}"
    assert isinstance(axes.figure, Figure)
    return Picture(axes.figure, "\n".join(lines))
