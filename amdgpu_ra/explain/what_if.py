"""What if the budget were another? Every answer here comes from allocating again."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from amdgpu_ra.compiling import recompile
from amdgpu_ra.errors import AllocationError, BudgetError, Error, ToolError
from amdgpu_ra.explain.figures import Figures, figures_of
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.passes.clauses import ClauseFormed
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.result import Result
from amdgpu_ra.target.budget import WAVES, Budget

KNOBS = ("workgroup", "waves", "vgprs", "agprs", "sgprs")
RECOMPILED, NO_CLAUSES = "recompiled", "no clauses"
Setting = dict[str, int]
"""Some of `KNOBS`, as `allocate` takes them."""


@dataclass(frozen=True, slots=True)
class Trial:
    setting: Setting
    budget: Budget | None
    """None if LLVM cannot express the setting."""
    figures: Figures | None
    """None if there was no allocation, and then `refusal` says why."""
    refusal: str = ""
    change: str = ""
    """What else was different: `NO_CLAUSES` or `RECOMPILED`."""

    @property
    def label(self) -> str:
        parts = [f"{knob}={value}" for knob, value in self.setting.items()]
        return ", ".join(filter(None, [*parts, self.change])) or "as it is"


def options_of(result: Result) -> dict[str, Any]:
    """What `allocate` needs to do the same again, as far as the trace shows it."""
    options: dict[str, Any] = {"policies": result.runs[0].policies} if result.runs else {}
    if formed := result.trace.of(ClauseFormed):
        options["clauses"] = formed[0].form
    return options


def attempt(
    fn: Function, setting: Setting, change: str = "", **options: Any
) -> tuple[Trial, Result | None]:
    """Allocate with one setting. A setting that cannot work is an answer, and no error.

    With `change=RECOMPILED`, llc schedules the function's IR afresh for the new budget.
    """
    budget = None
    try:
        changed = (recompile if change == RECOMPILED else with_budget)(fn, **setting)
        if changed is None:
            raise Error(f"to be recompiled, {fn.name} must be loaded from source or IR, with llc.")
        budget = changed.budget
        result = allocate(changed, **options)
    except (AllocationError, BudgetError, ToolError) as error:
        return Trial(setting, budget, None, str(error), change), None
    return Trial(setting, budget, figures_of(result), "", change), result


def settings(fn: Function, axes: Mapping[str, Iterable[int] | int | None]) -> Iterator[Setting]:
    """Every combination. With no axis, each number of waves that LLVM would accept."""
    given = {
        knob: [values] if isinstance(values, int) else [int(each) for each in values]
        for knob, values in axes.items()
        if values is not None
    }
    if empty := [knob for knob, values in given.items() if not values]:
        raise Error(f"{empty[0]} has no values to try.")
    given = given or {"waves": list(possible_waves(fn))}
    for values in product(*given.values()):
        yield dict(zip(given, values, strict=True))


def without(fn: Function, *attributes: str) -> Budget:
    """The budget that `fn` would have without these attributes."""
    bare = fn.copy()
    bare.attributes = {key: value for key, value in fn.attributes.items() if key not in attributes}
    return bare.budget


def possible_waves(fn: Function) -> range:
    fewest, most = without(fn, WAVES).waves
    return range(fewest, most + 1)
