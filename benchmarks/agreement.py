"""How closely do we agree with `llc` 22? Compares every function of some MIR files.

    python -m benchmarks.agreement [--vgprs N] [--sgprs N] [--analyses] [FILE ...]

With no files it takes the shipped kernels. Each difference is printed as it is found.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import amdgpu_ra as ra
from amdgpu_ra.errors import ToolError
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.result import overhead_kind
from amdgpu_ra.verify.checker import find_faults
from tools import oracle


def spill_cost(fn: ra.Function, frequencies: tuple[float, ...]) -> tuple[int, float]:
    """Spill instructions, counted plainly and weighted by how often their blocks run."""
    runs = [
        frequencies[block.index]
        for block in fn.blocks
        for instruction in block.instructions
        if overhead_kind(instruction) not in (None, "copies")
    ]
    return len(runs), sum(runs)


def compare_analyses(fn: ra.Function, totals: Counter[str]) -> Iterator[str]:
    theirs = oracle.analyses(fn)
    for name, ours in oracle.our_analyses(fn).items():
        totals[f"equal {name}"] += ours == theirs[name]
        if ours != theirs[name]:
            yield f"{name} differ"


def compare_allocation(fn: ra.Function, totals: Counter[str]) -> Iterator[str]:
    try:
        theirs = oracle.allocated(fn)
    except ToolError:
        totals["llc fails"] += 1
        return
    try:
        result = ra.allocate(fn)
    except ra.OutOfRegistersError as error:
        totals["only we run out of registers"] += 1
        yield str(error)
        return
    mine, reference = (spill_cost(each, result.frequencies) for each in (result.after, theirs))
    kind = "spilling" if reference[0] else "spill-free"
    difference = first_difference(result.after, theirs)
    totals[kind] += 1
    totals[f"{kind}, identical"] += difference is None
    for name, ours, llvms in zip(("spills", "weighted spills"), mine, reference, strict=True):
        totals[f"{name}, ours"] += round(ours)
        totals[f"{name}, LLVM's"] += round(llvms)
        totals[f"{name} more than 25% apart"] += abs(ours - llvms) > llvms / 4
    if difference:
        yield f"{mine[0]} spills against {reference[0]}; ours first at {difference}"
    yield from compare_output(result, totals)


def compare_output(result: ra.Result, totals: Counter[str]) -> Iterator[str]:
    problems = [str(fault) for fault in find_faults(result.before, result.after)[:1]]
    totals["pass the checker"] += not problems
    replays = ra.write(ra.replay(result.before, result.trace)) == result.mir()
    totals["replay"] += replays
    try:
        oracle.assembly(result.after)
        totals["become verified assembly"] += 1
    except ToolError as error:
        problems.append(str(error))
    yield from problems + ["the trace does not replay"] * (not replays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--vgprs", type=int)
    parser.add_argument("--sgprs", type=int)
    parser.add_argument(
        "--kernels", action="store_true", help="leave out functions that are called"
    )
    parser.add_argument("--analyses", action="store_true", help="compare liveness, not allocation")
    options = parser.parse_args()
    compare = compare_analyses if options.analyses else compare_allocation
    totals: Counter[str] = Counter()
    for path in options.files or sorted((bundled("data") / "mir").glob("*.mir")):
        for fn in ra.load_all(path):
            if options.kernels and not fn.is_entry:
                continue
            try:
                budgeted = ra.with_budget(fn, options.vgprs, options.sgprs)
            except ra.Error:
                totals["cannot have this budget"] += 1
                continue
            totals["functions"] += 1
            for problem in compare(budgeted, totals):
                print(f"{path.name} {fn.name}: {problem}", flush=True)
    for name, count in sorted(totals.items()):
        print(f"{count:>12,}  {name}")


if __name__ == "__main__":
    main()
