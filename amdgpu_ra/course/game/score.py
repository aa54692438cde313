"""What an allocation costs, so that two can be compared. Nothing here is timed."""

from typing import NamedTuple

from amdgpu_ra.ir.function import Function
from amdgpu_ra.result import Result, overhead_kind


class Score(NamedTuple):
    """Less is better, and each field outranks those after it.

    Instructions count by how often their block is estimated to run, for one run of the entry.
    """

    spills: float
    """Stores and reloads, to scratch or to lanes."""
    copies: float
    """Copies that stay, and the extra work of computing values again."""
    registers: int

    @staticmethod
    def of(result: Result, file: str) -> Score:
        weighted = {kind: tally.weighted for kind, tally in result.tallies.items()}
        copies = weighted.pop("copies")
        again = _work(result, result.after) - _work(result, result.before)
        registers = result.sgprs if file == "sgpr" else result.vgprs + result.agprs
        spills = sum(weighted.values())
        return Score(round(spills, 1), round(copies + max(again, 0), 1), registers)


def _work(result: Result, fn: Function) -> float:
    return sum(
        result.frequencies[block.index]
        for block in fn.blocks
        for instruction in block.instructions
        if not overhead_kind(instruction)
        and not instruction.members
        and not instruction.has("meta")
    )
