"""Plots of pressure and occupancy."""

from collections.abc import Iterable
from itertools import cycle, groupby
from zlib import crc32

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.ir.function import Function
from amdgpu_ra.result import Result, overhead_kind
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.views.canvas import FAINT, INK, SHADE, Picture, legend_below, new_axes, styled
from amdgpu_ra.views.palette import COLOURS
from amdgpu_ra.views.rows import Rows, Window, checked_file, original
from amdgpu_ra.views.steps import gpu_of, steps
from amdgpu_ra.views.words import count

_LABEL_BOX = {"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.85}


@styled
def pressure(
    subject: Function | Result, file: str = "vgpr", window: Window | None = None
) -> Picture:
    """Pressure at each row against the budget. A result adds what the allocated code holds."""
    rows = Rows(original(subject))
    shown, name = rows.within(window), f"{file.upper()}s"
    before = rows.pressure(file)[shown.start : shown.stop]
    highest = max(before, default=0)
    peak_row = shown.start + before.index(highest) if before else 0
    budget = getattr(rows.fn.budget, f"{file}s")
    edges = [row - 0.5 for row in range(shown.start, shown.stop + 1)]
    title = f"{rows.fn.name} on {rows.fn.gpu}: peak of {highest} {name}, budget {budget}"
    summary = f"{title}; the peak is at row {peak_row}"

    figure, axes = new_axes(3.4)
    _shade_loops(axes, rows, shown)
    filled = before
    if isinstance(subject, Result):
        after, marks = _after_allocation(subject, rows, file)
        filled = after[shown.start : shown.stop]
        axes.stairs(before, edges, color=INK, baseline=None, zorder=3, label="before allocation")
        summary += f"; at most {max(filled, default=0)} held after allocation"
        for kind, marker, height in (("store", "v", 0.11), ("reload", "^", 0.04)):
            if at := [row for row in marks[kind] if row in shown]:
                _mark_rows(axes, at, height, marker, count(len(at), kind))
                summary += f"; {count(len(at), kind)}"
    label = "held after allocation" if isinstance(subject, Result) else f"live {name}"
    axes.stairs(filled, edges, fill=True, color=COLOURS[file], alpha=0.4, label=label)
    axes.stairs(filled, edges, color=COLOURS[file], baseline=None)

    tallest = max([highest, *filled])
    top = 1.18 * max(tallest, budget if budget <= 2 * tallest else 0) + 0.5
    if highest > budget:
        over = [max(each, budget) for each in before]
        axes.stairs(
            over, edges, baseline=budget, fill=True, hatch="////", label="over the budget"
        ).set(facecolor="none", edgecolor=COLOURS["conflict"], linewidth=0)
    _budget_line(axes, budget, top)
    _occupancy_lines(axes, rows.fn, file, top)
    _mark_peak(axes, peak_row, highest, shown)
    _row_axes(axes, shown, top, name, title)
    legend_below(figure)
    return Picture(figure, f"{summary}; checksum {crc32(repr((before, filled)).encode()):08x}")


def _after_allocation(
    result: Result, before: Rows, file: str
) -> tuple[list[int], dict[str, list[int]]]:
    """Registers held, and spill code, by the rows of the input that they belong with."""
    after = Rows(result)
    row_of = {entry.id: row for row, entry in enumerate(before.entries)}
    held = {
        entry.id: (number, overhead_kind(entry.code))
        for entry, number in zip(after.entries, after.pressure(file), strict=True)
    }
    prefix = "sgpr " if file == "sgpr" else ""
    counts: dict[int, int] = {}
    marks: dict[str, list[int]] = {"store": [], "reload": []}
    first_rows = {entry.block: row for entry, row in reversed(before.row_of.items())}
    # A deleted instruction shows what the last one held, or at the top of a block the first.
    opening = {entry.block: held[entry.id][0] for entry in reversed(after.entries)}
    row, latest, passed = 0, 0, -1
    for entry in result.slots:
        row = row_of.get(entry.id, max(row, first_rows.get(entry.block, row)))
        passed = row_of.get(entry.id, passed)
        latest, kind = held.get(entry.id, (latest, None))
        if entry.id is None:
            latest = opening.get(entry.block, latest)
        else:
            counts[row] = max(counts.get(row, 0), latest)
        if kind == f"{prefix}stores":
            marks["store"].append(row)
        elif kind == f"{prefix}reloads":
            following = before.entries[row + 1 : row + 2]
            serves_next = following and following[0].block == entry.block and row == passed
            marks["reload"].append(row + bool(serves_next))
    return [counts.get(row, 0) for row in range(len(before.entries))], marks


def _mark_rows(axes: Axes, rows: list[int], height: float, marker: str, label: str) -> None:
    where = axes.get_xaxis_transform()
    (marks,) = axes.plot(rows, [height] * len(rows), marker, transform=where, label=label)
    marks.set(color=COLOURS["spill"], markeredgecolor=INK, markeredgewidth=0.5, zorder=4)


def _shade_loops(axes: Axes, rows: Rows, shown: range) -> None:
    cfg, labelled = rows.liveness.cfg, set()
    for depth, group in groupby(shown, lambda row: cfg.loop_depth(rows.entries[row].block)):
        if depth:
            run = list(group)
            label = "loop" if depth == 1 else "inner loop"
            colour = SHADE if depth == 1 else "#DADADA"
            span = axes.axvspan(run[0] - 0.5, run[-1] + 0.5, color=colour, linewidth=0, zorder=0)
            span.set_label("_" if label in labelled else label)
            labelled.add(label)


def _budget_line(axes: Axes, budget: int, top: float) -> None:
    if budget < top:
        axes.axhline(budget, color=COLOURS["conflict"], linestyle="--", label=f"budget, {budget}")


def _occupancy_lines(axes: Axes, fn: Function, file: str, top: float) -> None:
    """On the right, the most registers with which each number of waves fits."""
    extra = fn.budget.sgpr_reserve if file == "sgpr" else 0
    labels: dict[int, str] = {}
    for step in reversed(steps(fn, file)[:-1] if fn.is_entry else []):
        most = step.most - extra
        if most < top:
            axes.axhline(most, color=FAINT, linewidth=0.5, linestyle=":", zorder=1)
            if not labels or min(labels) - most > top / 22:
                labels[most] = f"≤ {most}: {count(step.waves, 'wave')}"
    if labels:
        side = axes.secondary_yaxis("right")
        side.set_yticks(list(labels), list(labels.values()), fontsize=8, color=FAINT)


def _mark_peak(axes: Axes, row: int, height: int, shown: range) -> None:
    axes.plot([row], [height], "o", color=INK, markersize=4, zorder=5)
    is_late = row - shown.start > 0.75 * len(shown)
    axes.annotate(
        f"{height} at row {row}",
        (row, height),
        (-4 if is_late else 4, 5),
        textcoords="offset points",
        ha="right" if is_late else "left",
        bbox=_LABEL_BOX,
        zorder=6,
    )


def _row_axes(axes: Axes, shown: range, top: float, name: str, title: str) -> None:
    axes.set(xlim=(shown.start - 0.5, max(shown.stop, 1) - 0.5), ylim=(0, top), title=title)
    axes.set(xlabel="row (one for each instruction)", ylabel=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 8, 10]))


@styled
def peak(subject: Function | Result, file: str = "vgpr", row: int | None = None) -> Picture:
    """The registers live at the peak, or at `row`, stacked. Each is as tall as its live dwords."""
    rows = Rows(original(subject))
    row = rows.peak(file) if row is None else row
    live, shown, name = rows.live(row, file), rows.within(None), f"{file.upper()}s"
    total = sum(live.values())
    height = min(max(2.8, 1.5 + 0.05 * total, 1.5 + 0.16 * len(live)), 7)
    figure, axes = new_axes(height)
    _shade_loops(axes, rows, shown)
    top, base = 1.05 * total + 0.5, 0
    labels: dict[float, str] = {}
    touches: dict[str, list[tuple[int, float]]] = {"write": [], "read": []}
    for (reg, width), alpha in zip(live.items(), cycle((0.55, 0.3)), strict=False):
        segments = rows.liveness.intervals[reg].main
        spans = [(_position(rows, start), _position(rows, end)) for start, end, _ in segments]
        bars = [(start, max(end - start, 0.2)) for start, end in spans]
        axes.broken_barh(bars, (base, width), color=COLOURS[file], alpha=alpha, linewidth=0)
        middle = base + width / 2
        touches["write"] += [(each, middle) for each in rows.writers(reg)]
        touches["read"] += [(each, middle) for each in rows.readers(reg)]
        if not labels or (middle - max(labels)) / top * (height - 1.1) > 0.11:
            labels[middle] = f"{reg} ×{width}" if width > 1 else str(reg)
        base += width
    for (label, points), marker in zip(touches.items(), ".|", strict=True):
        across, up = [x for x, _ in points], [y for _, y in points]
        axes.plot(across, up, marker, color=INK, markersize=5, label=label)
    axes.axvline(row, color=INK, linewidth=1, label=f"row {row}")
    _budget_line(axes, getattr(rows.fn.budget, f"{file}s"), top)
    side = axes.secondary_yaxis("right")
    side.set_yticks(list(labels), list(labels.values()), fontsize=7.5, family="monospace")
    held = f"{count(len(live), 'virtual register')} in {total} {name} at row {row}"
    title = f"{rows.fn.name} on {rows.fn.gpu}: {held}"
    _row_axes(axes, shown, top, f"{name}, stacked", title)
    legend_below(figure)
    return Picture(figure, f"{title}: {', '.join(f'{reg} ×{n}' for reg, n in live.items())}")


def _position(rows: Rows, slot: Slot) -> float:
    """Where a slot lies on an axis of rows. A block starts half a row before its first one."""
    entry = slot.entry
    if entry.instruction:
        return rows.row_of[entry]
    while entry is not rows.liveness.slots.last and not entry.instruction:
        entry = entry.next
    return rows.row_of.get(entry, len(rows.entries)) - 0.5


@styled
def staircase(
    *subjects: str | Gpu | Function, file: str = "vgpr", mark: Iterable[int] | int = ()
) -> Picture:
    """Waves per SIMD against registers per wave, for each GPU. `mark` picks out counts."""
    subjects = subjects or ("gfx906",)
    marks = [mark] if isinstance(mark, int) else list(mark)
    figure, axes = new_axes(3.2)
    styles = zip(
        cycle((COLOURS[checked_file(file)], INK, COLOURS["fixed"])),
        cycle(("-", "--", "-.", ":")),
    )
    lines = []
    for subject, (colour, dashes) in zip(subjects, styles, strict=False):
        found, target = steps(subject, file), gpu_of(subject)
        label = f"{target}, wave{target.wave_size}"
        label = f"{subject.name} on {label}" if isinstance(subject, Function) else label
        waves, edges = [step.waves for step in found], [0.5, *(step.most + 0.5 for step in found)]
        axes.stairs(waves, edges, baseline=None, label=label).set(
            edgecolor=colour, linestyle=dashes, linewidth=1.8
        )
        for step in found:
            if len(subjects) == 1 and step.most not in marks:
                axes.text(step.most + 1, step.waves + 0.1, str(step.most), size=8, color=FAINT)
            for marked in (each for each in marks if step.fewest <= each <= step.most):
                axes.plot([marked], [step.waves], "o", color=COLOURS["conflict"], zorder=4)
                text = f"{marked}: {count(step.waves, 'wave')}"
                axes.annotate(
                    text, (marked, step.waves), (-3, -13), textcoords="offset points", ha="right"
                ).set(bbox=_LABEL_BOX)
                lines.append(f"{label} at {text}")
        lines.append(f"{label}: {', '.join(f'{step.most}:{step.waves}' for step in found)}")
    name = f"{file.upper()}s"
    axes.set(xlabel=f"{name} per wave", ylabel="waves per SIMD", title=f"Occupancy by {name}")
    axes.set(xlim=(0, edges[-1] * 1.05), ylim=(0, axes.get_ylim()[1] + 0.6))
    axes.set_xticks(range(0, int(edges[-1]) + 1, 16 if file == "sgpr" else 32))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y", color=SHADE)
    axes.set_axisbelow(True)
    axes.legend(loc="lower left" if file == "sgpr" else "upper right")
    return Picture(figure, "\n".join(lines))
