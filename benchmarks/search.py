"""How much better than `llc` 22 does `best=True` do? Measures the kernels of some MIR files.

    python -m benchmarks.search [--tight] [--seconds N] [--every N] [--ideas] [FILE ...]

With no files it takes the shipped kernels. The search is timed in CPU seconds. LLVM's figures come
from `llc`'s allocation, and all register counts from `llc`'s assembly.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import amdgpu_ra as ra
from amdgpu_ra.analysis.bounds import lower_bounds
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.pipeline import require_right
from amdgpu_ra.search.best import Limits, search
from amdgpu_ra.search.ideas import PLACEMENTS
from amdgpu_ra.search.merit import spill_cost, spill_instructions
from amdgpu_ra.search.recipe import Recipe
from amdgpu_ra.trace import Trace
from tests.passes.assembly import figures
from tools import oracle

MAIN_GPUS = ("gfx906", "gfx90a", "gfx1030", "gfx1100")
LEAST_RATIO = 0.1
"""A kernel that stops spilling has a ratio of 0, which would be the whole geometric mean."""

_PLAN = Recipe(margin=0, placements=PLACEMENTS, loosenings=1)
IDEAS = {
    "random spill weights": Recipe(shake=1),
    "next use, reloads kept": Recipe(margin=0, by_lanes=False, moving=False, plan_rounds=0),
    "+ code moved to cold blocks": Recipe(margin=0, by_lanes=False, plan_rounds=0),
    "+ some lanes of a tuple": Recipe(margin=0, plan_rounds=0),
    "+ tearing out and refilling": Recipe(margin=0),
    "+ packing": replace(_PLAN, loosenings=0),
    "+ loosening": _PLAN,
}


class Figures(NamedTuple):
    registers: int
    waves: int
    dwords: float
    instructions: float
    copies: float
    length: float
    """All instructions, weighted: this shows what rematerialisation adds."""


class Row(NamedTuple):
    name: str
    gpu: str
    pressure: int
    bound: int
    llvm: Figures
    ours: Figures


def measured(result: ra.Result) -> Figures:
    """Raises if the machine verifier objects."""
    counts = figures(oracle.assembly(result.after), result.after.name)
    blocks = zip(result.after.blocks, result.frequencies, strict=True)
    length = sum(
        often * sum("meta" not in each.opcode.traits for each in block.instructions)
        for block, often in blocks
    )
    return Figures(
        counts["vgprs"] + counts["agprs"],
        counts.get("occupancy", result.occupancy.waves),
        spill_cost(result),
        spill_instructions(result),
        result.tallies["copies"].weighted,
        length,
    )


def compare(fn: ra.Function, seconds: float, totals: Counter[str]) -> Row:
    started = time.process_time()
    ours = search(
        lambda policies: ra.allocate(fn, policies=policies, check=False),
        lambda result: require_right(fn, result.after),
        ra.Policies(),
        Limits(seconds, clock=time.process_time),
    )
    assert ours.search
    totals["CPU milliseconds"] += round(1000 * (time.process_time() - started))
    totals["tries"] += len(ours.search.tries) - 1
    totals["rejected by the checker"] += len(ours.search.rejected)
    totals[f"won by: {ours.search.best.idea}"] += 1
    theirs = replace(ours, after=oracle.allocated(fn), trace=Trace())
    name = f"{Path(fn.source).name.split('.')[0]} {fn.name}"
    bounds = ours.bounds
    return Row(
        name, fn.gpu.name, bounds.pressure, bounds.registers, measured(theirs), measured(ours)
    )


def kernels(options: argparse.Namespace) -> Iterator[ra.Function]:
    """The largest kernel of each file, of those that are not too long and make no calls."""
    paths = options.files or sorted((bundled("data") / "mir").glob("*.mir"))
    paths = [path for path in paths if path.name.split(".")[-2] in MAIN_GPUS]
    for path in paths[:: options.every]:
        sizes = {fn: len(list(fn.instructions())) for fn in ra.load_all(path) if fn.is_entry}
        fitting = [
            fn
            for fn, size in sizes.items()
            if size <= options.longest and not any(each.has("call") for each in fn.instructions())
        ]
        if not fitting:
            continue
        fn = max(fitting, key=sizes.__getitem__)
        if not options.tight:
            yield fn
        elif (budget := lower_bounds(fn).pressure * 3 // 8 * 2) >= 12:
            with suppress(ra.BudgetError):
                yield ra.with_budget(fn, vgprs=budget)


def report_registers(rows: list[Row]) -> None:
    print("GPU      kernels  above the pressure: LLVM  ours  at the bound: LLVM  ours")
    for gpu in (*MAIN_GPUS, "all"):
        own = [row for row in rows if gpu in (row.gpu, "all")]
        sides = [(row.llvm, row) for row in own], [(row.ours, row) for row in own]
        above = [sum(max(got.registers - row.pressure, 0) for got, row in each) for each in sides]
        meet = [sum(got.registers <= row.bound for got, row in each) for each in sides]
        print(f"{gpu:<9}{len(own):>7}{above[0]:>26}{above[1]:>6}{meet[0]:>20}{meet[1]:>6}")
    for row in rows:
        if row.ours.waves != row.llvm.waves:
            change = f"{row.llvm.registers} to {row.ours.registers} registers"
            print(f"{row.name}, {row.gpu}: {change}, {row.llvm.waves} to {row.ours.waves} waves")


def mean_ratio(pairs: list[tuple[float, float]]) -> float:
    return geometric_mean([max(ours / theirs, LEAST_RATIO) for ours, theirs in pairs] or [1])


def report_spills(rows: list[Row]) -> None:
    print("GPU      kernels  ours over LLVM's: dwords  instructions  no better  no spills")
    for gpu in (*MAIN_GPUS, "all"):
        own = [row for row in rows if gpu in (row.gpu, "all")]
        dwords = mean_ratio([(row.ours.dwords, row.llvm.dwords) for row in own])
        count = mean_ratio([(row.ours.instructions, row.llvm.instructions) for row in own])
        same = sum(row.ours.dwords > row.llvm.dwords - 1e-6 for row in own)
        none = sum(not row.ours.dwords for row in own)
        print(f"{gpu:<9}{len(own):>7}{dwords:>26.2f}{count:>14.2f}{same:>11}{none:>11}")


def report_price(rows: list[Row]) -> None:
    copies = mean_ratio([(row.ours.copies + 1, row.llvm.copies + 1) for row in rows])
    length = mean_ratio([(row.ours.length, row.llvm.length) for row in rows])
    print(
        f"Ours over LLVM's, weighted: copies plus one {copies:.2f}, all instructions {length:.3f}"
    )


def report_ideas(functions: Iterator[ra.Function]) -> None:
    """One try of each recipe alone, against our greedy."""
    pairs = defaultdict(list)
    for fn in functions:
        with suppress(ra.OutOfRegistersError):
            if not (greedy := spill_cost(ra.allocate(fn))):
                continue
            for name, recipe in IDEAS.items():
                result = ra.allocate(fn, policies=ra.Policies(plan=recipe), check=False)
                pairs[name].append((spill_cost(result), greedy))
    for name, found in pairs.items():
        kept = mean_ratio([(min(pair), pair[1]) for pair in found])
        print(f"{name:<30}{len(found):>4} kernels{mean_ratio(found):>6.2f}, if better {kept:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--tight", action="store_true", help="allow 3/4 of the peak pressure")
    parser.add_argument("--ideas", action="store_true", help="with --tight: try each idea alone")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--every", type=int, default=1, help="take every Nth file")
    parser.add_argument("--longest", type=int, default=3000, help="in instructions")
    options = parser.parse_args()
    if options.ideas:
        report_ideas(kernels(options))
        return
    rows, totals = [], Counter[str]()
    for fn in kernels(options):
        try:
            rows.append(row := compare(fn, options.seconds, totals))
            print(*row[:4], *(f"{each:.5g}" for each in (*row.llvm, *row.ours)), flush=True)
        except ra.Error as error:
            totals[type(error).__name__] += 1
            print(fn, error, flush=True)
    spilling = [row for row in rows if row.llvm.dwords]
    chosen = spilling if options.tight else [row for row in rows if not row.llvm.dwords]
    (report_spills if options.tight else report_registers)(chosen)
    report_price(chosen)
    totals["left out of the table"] = len(rows) - len(chosen)
    for name, count in sorted(totals.items()):
        print(f"{count:>12,}  {name}")


if __name__ == "__main__":
    main()
