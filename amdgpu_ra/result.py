"""What running passes on a function gives: the new function, and the trace that explains it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_ra.analysis.bounds import Bounds, lower_bounds
from amdgpu_ra.analysis.slots import SlotIndexes
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import Instruction, VirtReg
from amdgpu_ra.ir.writer import write
from amdgpu_ra.passes.resources import Resources, final_resources
from amdgpu_ra.passes.sgpr_lanes import LANE_READ, LANE_WRITE
from amdgpu_ra.passes.sgpr_scratch import SentThroughScratch
from amdgpu_ra.passes.sgpr_spills_2016 import SpillExpanded
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.spill.code import slot_access
from amdgpu_ra.target.occupancy import Occupancy
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import Trace

if TYPE_CHECKING:
    from amdgpu_ra.search.report import Report


class Tally(NamedTuple):
    """Static counts of one kind of instruction. Nothing here is timed."""

    number: int
    weighted: float
    """Each counted by how often its block is estimated to run, for one run of the entry."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    before: Function
    """The input, with the budget that was asked for."""
    after: Function
    trace: Trace
    runs: tuple[Allocation, ...]
    """The final state of each greedy run: its register map, matrix, weights and so on."""
    slots: SlotIndexes
    """Every instruction that ever existed has an entry here, in order, deleted ones too."""
    frequencies: tuple[float, ...]
    """How often each block runs for one run of the entry."""
    search: "Report | None" = None
    """What `best=True` tried."""

    def mir(self) -> str:
        """A whole MIR file, which `llc -start-after=virtregrewriter,2` finishes."""
        return write(self.after)

    @cached_property
    def assignment(self) -> dict[VirtReg, PhysReg]:
        """The register map. A range that was split or spilled is here only as its pieces."""
        merged = {reg: to for run in self.runs for reg, to in run.register_map.items()}
        return dict(sorted(merged.items(), key=lambda item: item[0].number))

    def register_of(self, name: str | int) -> PhysReg | None:
        """Where `%name` went, or None if it was split or spilled."""
        return self.assignment.get(self.before.register(name))

    @property
    def is_allocated(self) -> bool:
        return not self.after.classes

    @cached_property
    def resources(self) -> Resources:
        return final_resources(self.after)

    @property
    def vgprs(self) -> int:
        return self.resources.vgprs

    @property
    def agprs(self) -> int:
        return self.resources.agprs

    @property
    def sgprs(self) -> int:
        return self.resources.sgprs

    @property
    def scratch_bytes(self) -> int:
        return self.resources.scratch_bytes

    @property
    def occupancy(self) -> Occupancy:
        return self.resources.occupancy

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """`stores` and `reloads` of vector registers, `sgpr stores`, `sgpr reloads`, `copies`.

        SGPRs count once for each dword. `sgpr scratch` has the memory accesses of those that went
        to scratch, the saving of the borrowed VGPR included.
        """
        kinds = ("stores", "reloads", "sgpr stores", "sgpr reloads", "sgpr scratch", "copies")
        for_sgprs = {
            id
            for event in self.trace
            if isinstance(event, (SentThroughScratch, SpillExpanded))
            for id in event.instructions
        }
        found: dict[str, list[float]] = {kind: [] for kind in kinds}
        for block in self.after.blocks:
            for instruction in block.instructions:
                if kind := overhead_kind(instruction):
                    if instruction.id in for_sgprs and kind in ("stores", "reloads"):
                        kind = "sgpr scratch"
                    found[kind].append(self.frequencies[block.index])
        return {kind: Tally(len(each), sum(each)) for kind, each in found.items()}

    @property
    def spills(self) -> int:
        """Instructions that store or reload a spilled value, of any file."""
        return sum(tally.number for kind, tally in self.tallies.items() if kind != "copies")

    @property
    def copies(self) -> int:
        return self.tallies["copies"].number

    @cached_property
    def bounds(self) -> Bounds:
        return lower_bounds(self.before)

    @property
    def above_bound(self) -> int:
        """Vector registers beyond the lower bound. Only spilling or recomputing goes below it."""
        return self.vgprs + self.agprs - self.bounds.registers

    def _against_bound(self) -> str:
        above = self.above_bound
        if above < 0 or self.tallies["reloads"].number:
            return f"{self.bounds.registers} vector registers, unless values leave them"
        verdict = f"this is {above} above" if above else "met"
        return f"{self.bounds.registers} vector registers: {verdict}"

    def __repr__(self) -> str:
        fn, budget = self.after, self.after.budget
        if not self.is_allocated:
            return f"<{fn.name} for {fn.gpu}, not fully allocated: {len(self.trace)} events>"
        count = {kind: tally.number for kind, tally in self.tallies.items()}
        rows = {"VGPRs": f"{self.vgprs} of {budget.vgprs}, set by {budget.vgpr_source}"}
        if budget.agprs:
            rows["AGPRs"] = f"{self.agprs} of {budget.agprs}"
        rows["SGPRs"] = f"{self.sgprs} of {budget.sgprs + budget.sgpr_reserve}, extras included"
        spills = [
            f"{file} {count[f'{key}stores']} stores, {count[f'{key}reloads']} reloads"
            for file, key in (("VGPR", ""), ("SGPR", "sgpr "))
            if count[f"{key}stores"] or count[f"{key}reloads"]
        ]
        if count["sgpr scratch"]:
            spills.append(f"{count['sgpr scratch']} scratch accesses for SGPRs")
        rows["spills"] = "; ".join(spills) or "none"
        if self.scratch_bytes:
            rows["scratch"] = f"{self.scratch_bytes} bytes per lane"
        rows["copies"] = str(self.copies)
        if fn.is_entry:
            rows["occupancy"] = str(self.occupancy)
        if self.search:
            rows |= {"bound": self._against_bound(), "search": str(self.search)}
        lines = (f"  {label:<10} {text}" for label, text in rows.items())
        return "\n".join([f"{fn.name} for {fn.gpu}", *lines])


def overhead_kind(instruction: Instruction) -> str | None:
    """Which of `Result.tallies` an instruction counts towards, if any."""
    name = instruction.opcode.name
    if name in (LANE_WRITE, LANE_READ):
        return "sgpr stores" if name == LANE_WRITE else "sgpr reloads"
    if found := slot_access(instruction):
        return ("sgpr " if instruction.has("salu") else "") + ("stores" if found[1] else "reloads")
    return "copies" if instruction.opcode.is_copy else None
