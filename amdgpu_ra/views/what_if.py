"""A sweep over budgets, as a table and a plot."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from amdgpu_ra.errors import Error
from amdgpu_ra.explain.what_if import RECOMPILED, Trial, attempt, options_of, settings
from amdgpu_ra.ir.function import Function
from amdgpu_ra.result import Result
from amdgpu_ra.views.canvas import FAINT, INK, WIDTH, Picture, legend_below, styled
from amdgpu_ra.views.markup import escape
from amdgpu_ra.views.palette import COLOURS
from amdgpu_ra.views.rows import original
from amdgpu_ra.views.table import Table

Values = Iterable[int] | int | None
_COLUMNS = ["budget", "VGPRs", "AGPRs", "SGPRs", "spills", "in_loops", "cost", "scratch", "copies"]


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    fn: Function
    trials: list[Trial]
    planned: int
    """More than there are trials, if the sweep was interrupted."""

    def table(self) -> Table:
        """A row for each setting that gave an allocation. `spills` are stores and reloads."""
        rows = {
            each.label: [
                *(each.budget.vgprs, got.vgprs, got.agprs, got.sgprs, got.spills),
                *(got.spills_in_loops, got.spill_cost, got.scratch_bytes, got.copies, got.waves),
            ]
            for each in self.trials
            if (got := each.figures) and each.budget
        }
        table = Table(list(rows.values()), list(rows), [*_COLUMNS, "waves"])
        return table if self.fn.gpu.has_agprs else Table(table.drop(columns="AGPRs"))

    def notes(self) -> list[str]:
        notes = [f"{each.label}: {each.refusal}" for each in self.trials if each.refusal]
        if len(self.trials) < self.planned:
            notes.append(f"Interrupted after {len(self.trials)} of {self.planned} allocations.")
        return notes

    @styled
    def plot(self) -> Picture:
        """What each setting gains in waves, above what it pays in spill code and copies."""
        done = [(each.label, each.figures) for each in self.trials if each.figures]
        if not done:
            raise Error(f"there is nothing to plot. {' '.join(self.notes()[:1])}")
        places, found = range(len(done)), [figures for _, figures in done]
        figure = Figure(figsize=(WIDTH, 4.2), layout="constrained")
        gain, price = figure.subplots(2, sharex=True, height_ratios=(2, 3))
        gain.bar_label(gain.bar(places, [each.waves for each in found], 0.5, color=COLOURS["vgpr"]))
        title = f"{self.fn.name} on {self.fn.gpu}: what each setting gains and costs"
        gain.set(ylabel="waves per SIMD", title=title)

        left, right = ([at + by for at in places] for by in (-0.18, 0.18))
        hot = [each.spills_in_loops for each in found]
        cold = [each.spills - each.spills_in_loops for each in found]
        look: dict[str, Any] = {"color": COLOURS["spill"], "edgecolor": INK, "linewidth": 0.4}
        price.bar(left, hot, 0.34, hatch="////", label="stores and reloads in loops", **look)
        bars = price.bar(left, cold, 0.34, bottom=hot, label="outside loops", **look)
        price.bar_label(bars, [str(each.spills) for each in found])
        copies = [each.copies for each in found]
        bars = price.bar(right, copies, 0.34, color=COLOURS["copy"], label="copies")
        price.bar_label(bars, color=FAINT)
        labels = [label.replace(", ", "\n") for label, _ in done]
        price.set_xticks(places, labels, rotation=90 if len(done) > 9 else 0, fontsize=8)
        price.set(ylabel="instructions")
        tallest = max(max(each.spills, each.copies) for each in found)
        for axes, top in ((gain, max(each.waves for each in found)), (price, tallest)):
            axes.set_ylim(0, top * 1.2 + 0.5)
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        legend_below(figure)
        points = (f"{label}: {got.waves} waves, {got.spills} spills" for label, got in done)
        return Picture(figure, f"{title}; {'; '.join(points)}")

    def _repr_html_(self) -> str:
        return self.table()._repr_html_() + "".join(f"<p>{escape(n)}</p>" for n in self.notes())

    def __repr__(self) -> str:
        return "\n".join([repr(self.table()), *self.notes()])


def sweep(
    subject: Function | Result,
    *,
    vgprs: Values = None,
    workgroup: Values = None,
    waves: Values = None,
    sgprs: Values = None,
    agprs: Values = None,
    recompile: bool = False,
    progress: bool | Callable[[str], object] = True,
    **options: Any,
) -> Sweep:
    """Allocate with every combination: by default, with each number of waves that is possible.

    `recompile` has llc schedule the code afresh each time, if it came from source or IR. An
    interrupt gives the rows that are done. Other options are those of `allocate`.
    """
    fn = original(subject)
    options = (options_of(subject) if isinstance(subject, Result) else {}) | options
    axes = {"workgroup": workgroup, "waves": waves, "vgprs": vgprs, "agprs": agprs, "sgprs": sgprs}
    planned = list(settings(fn, axes))
    trials: list[Trial] = []
    say = progress if callable(progress) else _progress_line(progress)
    try:
        for setting in planned:
            say(f"Allocating {len(trials) + 1} of {len(planned)}…")
            trials.append(attempt(fn, setting, RECOMPILED if recompile else "", **options)[0])
    except KeyboardInterrupt:
        pass  # The sweep says that it was cut short.
    finally:
        say("")
    return Sweep(fn, trials, len(planned))


def _progress_line(is_wanted: bool) -> Callable[[str], object]:
    """One line that is rewritten in place, in a notebook or a terminal."""
    ipython = sys.modules.get("IPython")
    if is_wanted and ipython and hasattr(ipython.get_ipython(), "kernel"):
        handle = ipython.display.display({"text/plain": ""}, raw=True, display_id=True)
        return lambda text: handle.update({"text/plain": text}, raw=True)
    if is_wanted and sys.stderr.isatty():
        return lambda text: print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
    return lambda _: None
