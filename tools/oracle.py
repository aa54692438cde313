"""What `llc` 22 says about a function, in shapes that compare directly with ours."""

import re

from amdgpu_ra import llvm
from amdgpu_ra.analysis.frequency import block_frequencies
from amdgpu_ra.analysis.intervals import LiveRange
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.pressure import pressure_per_instruction
from amdgpu_ra.explain.diagnosis import allocated_by_llc
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import parse
from amdgpu_ra.ir.writer import write

Ranges = dict[tuple[int, int], list[tuple[str, str, str]]]
"""By register number and lane mask (0 for the main range): each segment's start, end and value."""


allocated = allocated_by_llc


def assembly(fn: Function) -> str:
    """Finish an allocated function, with the machine verifier on."""
    return llvm.llc(write(fn), "-start-after=virtregrewriter,2", "-verify-machineinstrs").stdout


def analyses(fn: Function) -> dict[str, object]:
    """LLVM's live intervals, block frequencies and pressure."""
    text = write(fn)
    report = llvm.llc(text, "-passes=print<live-intervals>,print<machine-block-freq>").stderr
    ranges: Ranges = {}
    for number, rest in re.findall(r"^%(\d+) (\[.*)weight:", report, re.M):
        main, *subranges = re.split(r" L([0-9A-F]{16}) ", rest)
        for lanes, part in [("0", main), *zip(subranges[::2], subranges[1::2], strict=True)]:
            values = dict(re.findall(r"(\d+)@(\d+[Berd])", part))
            segments = re.findall(r"\[(\w+),(\w+):(\d+)\)", part)
            ranges[int(number), int(lanes, 16)] = [
                (a, b, values[value]) for a, b, value in segments
            ]
    table = llvm.llc(text, "-run-pass=amdgpu-print-rp").stderr
    return {
        **_intervals(ranges),
        "frequencies": [int(each) for each in re.findall(r"float = \S+, int = (\d+)", report)],
        "pressure": [(int(s), int(v)) for s, v in re.findall(r"^ +(\d+) +(\d+) +\S", table, re.M)],
    }


def our_analyses(fn: Function) -> dict[str, object]:
    def segments(part: LiveRange) -> list[tuple[str, str, str]]:
        return [(str(start), str(end), str(value)) for start, end, value in part]

    # Writing can renumber the registers of a hand-typed function, so read what llc would read.
    live = Liveness(parse(write(fn), function=fn.name))
    ranges = {
        (reg.number, lanes): segments(part)
        for reg, interval in live.intervals.items()
        for lanes, part in ({0: interval.main} | interval.subranges).items()
        if part
    }
    return {
        **_intervals(ranges),
        "frequencies": block_frequencies(fn, live.cfg),
        "pressure": [(row.at.sgpr, row.at.vector) for row in pressure_per_instruction(live)],
    }


def _intervals(ranges: Ranges) -> dict[str, object]:
    extents = {key: [segment[:2] for segment in part] for key, part in ranges.items()}
    return {"intervals": extents, "value numbers": ranges}


def weights(fn: Function) -> dict[int, float]:
    """Spill weights by register number. They are the input's only if nothing is split."""
    report = llvm.llc(write(fn), "-passes=greedy<all>,print<live-intervals>").stderr
    return {int(n): float(w) for n, w in re.findall(r"^%(\d+) \[.*weight:(\S+)", report, re.M)}
