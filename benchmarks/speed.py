"""Times each way of allocating a kernel beside one `llc` process on the same file.

    python -m benchmarks.speed [--vgprs N] [--sgprs N] [FILE ...]

With no files it takes the shipped kernels for gfx906. Each file is cut down to its kernel first,
so that both sides do the same work. Times are CPU time, the least of three runs.
"""

import argparse
import compileall
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

import amdgpu_ra as ra
from amdgpu_ra import llvm
from amdgpu_ra.ir.files import bundled


def cpu_seconds(work: Callable[[], object]) -> float:
    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def measure(path: Path, mcpu: str, everything: bool) -> dict[str, float]:
    """Seconds for `llc`, and for each of our interfaces."""
    flags = f"-mcpu={mcpu}", "-start-before=greedy", "-stop-after=virtregrewriter,2", "-o", "-"
    times = {
        "llc": cpu_seconds(lambda: run(llvm.find("llc"), *flags, path)),
        "load and allocate": cpu_seconds(lambda: ra.allocate(ra.load(path))),
    }
    if everything:
        command, result = (sys.executable, "-m", "amdgpu_ra"), ra.allocate(ra.load(path))
        times["load and pressure"] = cpu_seconds(lambda: ra.pressure(ra.load(path)))
        times["build the stepper"] = cpu_seconds(lambda: ra.step(result).close())
        times["explain"] = cpu_seconds(lambda: str(ra.explain(result)))
        times["amdgpu-ra allocate"] = cpu_seconds(lambda: run(*command, "allocate", path))
        times["amdgpu-ra pressure"] = cpu_seconds(lambda: run(*command, "pressure", path))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--vgprs", type=int)
    parser.add_argument("--sgprs", type=int)
    parser.add_argument("--api-only", action="store_true", help="time only load and allocate")
    options = parser.parse_args()
    # As pip does. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(ra.__file__).parent, quiet=1)
    ratios: dict[str, dict[str, float]] = {}
    sizes = []
    for path in options.files or sorted((bundled("data") / "mir").glob("*.gfx906.mir")):
        with tempfile.TemporaryDirectory() as folder:
            try:
                fn = ra.with_budget(ra.load(path), options.vgprs, options.sgprs)
                (alone := Path(folder) / path.name).write_text(ra.write(fn))
                times = measure(alone, fn.gpu.name, not options.api_only)
            except ra.Error, subprocess.CalledProcessError:
                continue  # It cannot have this budget.
        sizes.append(sum(1 for _ in fn.instructions()))
        shown = ", ".join(f"{name} {seconds * 1000:.0f}" for name, seconds in times.items())
        print(f"{path.name}, {sizes[-1]} instructions, ms: {shown}", file=sys.stderr)
        for name in list(times)[1:]:
            ratios.setdefault(name, {})[path.stem] = times[name] / times["llc"]
    print(
        f"{len(sizes)} kernels of {min(sizes)} to {max(sizes)} instructions, median {median(sizes)}"
    )
    print("| Time over llc's | Geometric mean | Worst | Above 15 |\n|---|---|---|---|")
    for name, each in ratios.items():
        worst, slow = max(each, key=each.__getitem__), sum(ratio > 15 for ratio in each.values())
        mean = geometric_mean(each.values())
        print(f"| {name} | {mean:.2f} | {each[worst]:.1f} ({worst}) | {slow} |")


if __name__ == "__main__":
    main()
