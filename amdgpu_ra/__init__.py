"""How LLVM allocates registers for AMD GPUs, in readable Python.

import amdgpu_ra as ra

result = ra.allocate(ra.load("gemm_tile", mcpu="gfx906"))
ra.step(result)
"""

import sys
from importlib import import_module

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

    # The first import of the subpackage `explain` binds its name here. Get that over, so that the
    # name stays with the function.
    import_module("amdgpu_ra.explain")

# Allocating needs none of these.
lazy from amdgpu_ra.verify.simulator import simulate
lazy from amdgpu_ra.views.comparison import compare
lazy from amdgpu_ra.views.explanation import explain
lazy from amdgpu_ra.views.stepper import step
lazy from amdgpu_ra.views.tables import pressure
lazy from amdgpu_ra.views.what_if import sweep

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
    "pressure",
    "replay",
    "run",
    "shipped",
    "simulate",
    "step",
    "sweep",
    "with_budget",
    "write",
]

if "IPython" in sys.modules:
    import_module("amdgpu_ra.views.magics").register()
