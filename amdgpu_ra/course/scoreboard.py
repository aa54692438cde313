"""Scores a learner's policies on shipped kernels, beside greedy, the search and the lower bound."""

from functools import cache

from amdgpu_ra.loading import load
from amdgpu_ra.pipeline import allocate
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.result import Result
from amdgpu_ra.views.table import Table

KERNELS = (
    ("transpose", "gfx906"),
    ("transpose", "gfx90a"),
    ("transpose", "gfx1100"),
    ("image_filter", "gfx906"),
    ("image_filter", "gfx90a"),
    ("stencil", "gfx906"),
    ("stencil", "gfx90a"),
    ("reduction", "gfx90a"),
)
TRIES = 2


@cache
def _baselines(name: str, mcpu: str) -> tuple[Result, Result]:
    fn = load(name, mcpu)
    return allocate(fn), allocate(fn, best=True, tries=TRIES, progress=None)


def scoreboard(**entrants: Policies) -> Table:
    """Vector registers for each kernel, and their total. Each entrant gets a column."""
    rows = {}
    for name, mcpu in KERNELS:
        greedy, searched = _baselines(name, mcpu)
        own = {label: allocate(greedy.before, policies=each) for label, each in entrants.items()}
        results = {"greedy": greedy, **own, "search": searched}
        counts = {label: each.vgprs + each.agprs for label, each in results.items()}
        rows[f"{name}, {mcpu}"] = counts | {"bound": greedy.bounds.registers}
    table = Table(list(rows.values()), index=list(rows))
    table.loc["total"] = table.sum()
    return table
