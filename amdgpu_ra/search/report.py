"""What a search tried, and what came of it."""

import sys
from dataclasses import dataclass
from typing import NamedTuple

from amdgpu_ra.analysis.bounds import Bounds
from amdgpu_ra.search.merit import Merit

_WIDTH = 79


class Try(NamedTuple):
    number: int
    """Greedy's own answer is 0."""
    idea: str
    merit: Merit | None
    """None if it ran out of registers."""


@dataclass(frozen=True, slots=True)
class Report:
    bounds: Bounds
    tries: tuple[Try, ...]
    best: Try
    rejected: tuple[Try, ...] = ()
    """Tries that were better still, but failed the checker."""
    interrupted: bool = False
    finished: bool = False

    def __str__(self) -> str:
        count, greedy, best = len(self.tries) - 1, self.tries[0].merit, self.best.merit
        assert greedy and best
        changes = [
            f"{name} {round(old, 1):g} to {round(new, 1):g}"
            for name, old, new in (
                ("spill cost", greedy.spill_cost, best.spill_cost),
                ("registers", greedy.registers, best.registers),
                ("weighted copies", greedy.copies, best.copies),
            )
            if old != new
        ]
        notes = [f"{count} {'try' if count == 1 else 'tries'}"]
        notes += ["interrupted"] * self.interrupted
        notes += [f"{len(self.rejected)} rejected by the checker"] * bool(self.rejected)
        return f"{', '.join(notes)}: {', '.join(changes) or 'nothing better than greedy'}"


def show_progress(report: Report) -> None:
    """Keep one line up to date in a terminal or a notebook, and wipe it at the end."""
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        line = "" if report.finished else f"searching, {report}"
        print(f"\r{line[:_WIDTH]:<{_WIDTH}}\r", end="", file=sys.stderr, flush=True)
