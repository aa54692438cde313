"""Does ten times the code cost about ten times the time and memory?

    python -m benchmarks.scaling [INSTRUCTIONS]

Each shape of function is allocated at a size and at a tenth of it, each in a process of its own.
"""

import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import amdgpu_ra as ra


def arithmetic(count: int, live: int, per_block: int = 0) -> Iterator[str]:
    """Each instruction reads two of `live` values and replaces one. Blocks form small loops."""
    rng = random.Random(0)
    names = [f"%v{n}" for n in range(live)]
    yield from (f"{name}:vgpr_32 = V_MUL_LO_U32_e64 $vgpr0, $vgpr0" for name in names)
    block = 0
    for n in range(live, count):
        if per_block and n % per_block == 0:
            if block % 3 == 1:
                yield f"S_CBRANCH_SCC1 %bb.{block}, implicit undef $scc"
            block += 1
            yield f"bb.{block}:"
        at = rng.randrange(live)
        yield f"%v{n}:vgpr_32 = V_FMA_F32_e64 0, {names[at]}, 0, {rng.choice(names)}, 0, 1, 0, 0"
        names[at] = f"%v{n}"
    yield from (f"S_NOP 0, implicit {name}" for name in names)
    yield "S_ENDPGM 0"


SHAPES: dict[str, tuple[Callable[[int], Iterator[str]], int]] = {
    "one long block": (lambda count: arithmetic(count, 40), 64),
    "many blocks": (lambda count: arithmetic(count, 20, per_block=10), 64),
    "heavy spilling": (lambda count: arithmetic(count, 40), 24),
    "heavy spilling, many blocks": (lambda count: arithmetic(count, 24, per_block=10), 16),
}


def measure(shape: str, count: int) -> tuple[float, float, int]:
    """CPU seconds and megabytes to read and allocate, trace included, and the spills."""
    lines, vgprs = SHAPES[shape]
    ra.allocate(ra.parse("\n".join(lines(100))), vgprs=vgprs)  # Loads the tables.
    text = "\n".join(lines(count))
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    result = ra.allocate(ra.parse(text), vgprs=vgprs)
    seconds = time.process_time() - start
    return (
        seconds,
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024,
        result.spills,
    )


def main() -> None:
    large = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
    print(f"| Shape | Spills | Seconds at {large // 10:,} and {large:,} | Ratio | MB | Ratio |")
    print("|---|---|---|---|---|---|")
    for shape in SHAPES:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            small, big = pool.map(measure, [shape] * 2, [large // 10, large])
        print(
            f"| {shape} | {big[2]:,} | {small[0]:.2f}, {big[0]:.2f} | {big[0] / small[0]:.1f} "
            f"| {small[1]:.0f}, {big[1]:.0f} | {big[1] / max(small[1], 1):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
