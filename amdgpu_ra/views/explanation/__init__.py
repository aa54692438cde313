"""`explain`: why a function spills, what limits its occupancy, and what would help."""

from pathlib import Path
from typing import Any

from amdgpu_ra.errors import AllocationError, Error
from amdgpu_ra.explain.diagnosis import Diagnosis, diagnose
from amdgpu_ra.explain.what_if import KNOBS
from amdgpu_ra.ir.files import write_file
from amdgpu_ra.ir.function import Function
from amdgpu_ra.result import Result
from amdgpu_ra.views.explanation import causes, findings
from amdgpu_ra.views.explanation.data import as_data
from amdgpu_ra.views.explanation.sections import Grid, Section, shown
from amdgpu_ra.views.markup import Markup, tint
from amdgpu_ra.views.words import capitalised, count
lazy from amdgpu_ra.views.report import report
lazy from amdgpu_ra.views.table import Table


class Explanation:
    """Shows as a short report. `facts` has all that it was made from."""

    def __init__(self, facts: Diagnosis) -> None:
        self.facts = facts

    def markup(self, *titles: str) -> Markup:
        """With `titles`, only the sections that have one of them in their heading."""
        facts, sections = self.facts, findings.sections(self.facts)
        if titles:
            sections = [s for s in sections if any(t.lower() in s.title.lower() for t in titles)]
        colour = "conflict" if facts.failure else "spill" if facts.spills else "vgpr"
        return shown(findings.headline(facts), sections, tint(colour))

    def why(self, name: object) -> Markup:
        """The cause of one value's spill, and each decision that led to it."""
        wanted, facts = f"%{str(name).removeprefix('%')}", self.facts
        for spill in (*facts.spills, *facts.recomputed):
            if str(spill.value.reg) == wanted:
                steps = Grid(("step", "decision"), list(enumerate(causes.story(spill), 1)))
                source = causes.origin(spill.value) or spill.value.opcode or "a carrier"
                size, cause = count(spill.value.dwords, "dword"), spill.cause.value
                sections = [
                    Section(f"Cause: {cause}", [capitalised(causes.reason(spill))]),
                    Section("What happened", [steps]),
                ]
                return shown(f"{wanted} ({size}, {source})", sections, tint("spill"))
        raise Error(f"{facts.demand.fn.register(wanted)} was not spilled. `spills()` lists those.")

    def spills(self) -> Table:
        """Every spilled value, the costliest first."""
        columns = ["file", "dwords", "source", "stores", "reloads", "loop_depth", "cost", "cause"]
        rows = [
            [
                *(each.file, each.value.dwords, causes.origin(each.value) or each.value.opcode),
                *(each.stores, each.reloads, each.loop_depth, each.cost, each.cause.value),
            ]
            for each in self.facts.spills
        ]
        return Table(rows, [str(each.value.reg) for each in self.facts.spills], columns)

    def data(self) -> dict[str, Any]:
        """Plain values, as `--json` writes them."""
        return as_data(self.facts)

    def html(self) -> str:
        """A whole page with plots and the stepper, which needs no network."""
        return report([self])

    def save(self, path: str | Path) -> None:
        write_file(Path(path), self.html().encode())

    def _repr_html_(self) -> str:
        return self.markup().html

    def __repr__(self) -> str:
        return self.markup().text


def explain(
    subject: Result | Function | AllocationError,
    advise: bool = True,
    llc: bool | None = None,
    **options: Any,
) -> Explanation:
    """Diagnose a result, a function, or the error that a failed allocation raised.

    `advise` tries a few other budgets, at the price of an allocation each. `llc` compares with
    llc's own allocation: by default, if LLVM 22 is installed. Other options, such as
    `max_carriers`, go to each allocation that is made here.
    """
    if budget := sorted(set(options) & set(KNOBS)):
        raise Error(f"set the budget first, as in explain(with_budget(fn, {budget[0]}=...)).")
    return Explanation(diagnose(subject, advise, llc, **options))
