"""How LLVM allocates registers for AMD GPUs, in readable Python.

import amdgpu_ra as ra

result = ra.allocate(ra.load("gemm_tile", mcpu="gfx906"))
ra.step(result)
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from amdgpu_ra import collector

with collector.paused(then_age=True):  # Loading makes no garbage either.
    from amdgpu_ra.errors import (
        BudgetError,
        Error,
        MirError,
        OutOfRegistersError,
        WrongAllocationError,
    )
    from amdgpu_ra.ir.files import shipped
    from amdgpu_ra.ir.function import Function
    from amdgpu_ra.ir.reader import parse, parse_all
    from amdgpu_ra.ir.rebudget import with_budget
    from amdgpu_ra.ir.writer import write
    from amdgpu_ra.loading import load, load_all
    from amdgpu_ra.pipeline import allocate, run
    from amdgpu_ra.regalloc.policies import Policies
    from amdgpu_ra.result import Result
    from amdgpu_ra.target.gpus import GPUS, gpu
    from amdgpu_ra.trace import replay

if TYPE_CHECKING:
    from amdgpu_ra.views.comparison import compare
    from amdgpu_ra.views.explanation import explain

# Allocating needs none of these, so they load when first used.
_LAZY = {
    "compare": "views.comparison",
    "explain": "views.explanation",
    "pressure": "views.tables",
    "simulate": "verify.simulator",
    "step": "views.stepper",
    "sweep": "views.what_if",
}

__all__ = [
    "GPUS",
    "BudgetError",
    "Error",
    "Function",
    "MirError",
    "OutOfRegistersError",
    "Policies",
    "Result",
    "WrongAllocationError",
    "allocate",
    "compare",
    "explain",
    "gpu",
    "load",
    "load_all",
    "parse",
    "parse_all",
    "replay",
    "run",
    "shipped",
    "with_budget",
    "write",
]

# The first import of the subpackage `explain` binds its name here. Get that over, and take the name
# back for the function.
import_module("amdgpu_ra.explain")
globals().pop("explain", None)

if "IPython" in sys.modules:
    import_module("amdgpu_ra.views.magics").register()


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'amdgpu_ra' has no attribute {name!r}")
    return getattr(import_module(f"amdgpu_ra.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_LAZY})
