"""Functions and their blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.instruction import Instruction, Register, VirtReg
from amdgpu_ra.target.budget import ENTRY_CONVENTIONS, Budget, budget_of
from amdgpu_ra.target.classes import RegClass
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.occupancy import Occupancy, occupancy, occupancy_by_workgroup
from amdgpu_ra.target.registers import PhysReg, find_register, units_of

CERTAIN = 1 << 31
"""The branch probability that means 100%."""

LiveIns = tuple[tuple[PhysReg, int | None], ...]
"""Physical registers, each with its live lanes, or None for all of them."""

INFO = "machineFunctionInfo"

# Arguments that do not count towards the SGPRs that the hardware fills before a kernel starts.
_NOT_PRELOADED = ("privateSegmentSize", "implicitArgPtr", "firstKernArgPreloadReg")


class Origin(NamedTuple):
    """What a function was compiled from, if it did not come as MIR."""

    name: str
    ir: str
    """The LLVM IR that llc was given. `Function.module` is what llc's first passes made of it."""
    text: str | None = None
    """The OpenCL or HIP that clang was given."""


@dataclass(slots=True, eq=False)
class Block:
    """Instructions that run one after another."""

    index: int
    """The N of `bb.N`. As in `llc`, blocks are numbered afresh, in order, when a file is read."""
    label: str = ""
    """What follows `bb.N` in its header."""
    successors: dict[int, int] = field(default_factory=dict)
    """The probability of going to each block, out of `CERTAIN`."""
    live_ins: LiveIns = ()
    instructions: list[Instruction] = field(default_factory=list)
    line: int = 0

    @property
    def live_in_units(self) -> int:
        units = 0
        for reg, lanes in self.live_ins:
            units |= reg.mask if lanes is None else reg.mask & (lanes << reg.unit)
        return units

    def __repr__(self) -> str:
        return f"bb.{self.index}"


@dataclass(slots=True, eq=False, repr=False)
class Function:
    """A machine function, with all that is needed to write it out again."""

    name: str
    gpu: Gpu
    source: str
    """The file's name, for messages."""
    module: str
    """The LLVM IR that came with it."""
    convention: str
    system: str
    """The operating system in the target triple, such as `amdhsa`."""
    attributes: dict[str, str]
    fields: dict[str, Any]
    """The YAML around the body. Values are shared between copies: replace them, never edit them."""
    blocks: list[Block] = field(default_factory=list)
    classes: dict[VirtReg, RegClass] = field(default_factory=dict)
    """Every virtual register, in the order of their numbers."""
    hints: dict[VirtReg, Register] = field(default_factory=dict)
    """Each register's `preferred-register`."""
    whole_wave: frozenset[VirtReg] = frozenset()
    """Registers whose inactive lanes matter too, which MIR flags `WWM_REG`."""
    origin: Origin | None = None

    def copy(self) -> Function:
        return replace(
            self,
            attributes=dict(self.attributes),
            fields=dict(self.fields),
            blocks=[
                replace(each, successors=dict(each.successors), instructions=[*each.instructions])
                for each in self.blocks
            ],
            classes=dict(self.classes),
            hints=dict(self.hints),
        )

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def register(self, name: str | int) -> VirtReg:
        """The virtual register written `%name`."""
        wanted = str(name).removeprefix("%")
        for reg in self.classes:
            if reg.name == wanted:
                return reg
        raise Error(f"{self.name} has no register %{wanted}.")

    def kind_of(self, reg: Register) -> str:
        """The kind of a virtual register's class, or a physical register's file."""
        return self.classes[reg].kind if isinstance(reg, VirtReg) else reg.file

    @property
    def is_entry(self) -> bool:
        """A kernel or shader, which the hardware starts, and not a function that is called."""
        return self.convention in ENTRY_CONVENTIONS

    @property
    def info(self) -> dict[str, Any]:
        """The AMDGPU part of the YAML: reserved registers, LDS size and so on."""
        info: dict[str, Any] = self.fields.get(INFO) or {}
        return info

    def info_register(self, key: str) -> PhysReg | None:
        """A register named in `info`, unless it is missing or only a placeholder."""
        found = find_register(str(self.info.get(key, "")).removeprefix("$"))
        return found if found and found.file != "special" else None

    def frame_flag(self, key: str) -> bool:
        """One of the flags in `frameInfo`, such as `hasCalls`."""
        return (self.fields.get("frameInfo") or {}).get(key) == "true"

    @property
    def argument_units(self) -> int:
        """The whole of each register that holds a value when the function starts."""
        return units_of(each for reg, _ in self.blocks[0].live_ins for each in reg.dwords())

    @property
    def stack(self) -> list[dict[str, str]]:
        """Stack objects, spill slots among them, as the YAML describes them."""
        stack: list[dict[str, str]] = self.fields.get("stack") or []
        return stack

    @property
    def lds_bytes(self) -> int:
        return int(self.info.get("ldsSize", 0))

    @property
    def preloaded_sgprs(self) -> int:
        """How many SGPRs the hardware fills before the function starts."""
        preloaded = 0
        for key, place in (self.info.get("argumentInfo") or {}).items():
            reg = find_register(place.get("reg", "").removeprefix("$"))
            if reg and reg.file == "sgpr" and key not in _NOT_PRELOADED:
                preloaded += reg.width
        return preloaded + int(self.info.get("numKernargPreloadSGPRs", 0))

    @property
    def budget(self) -> Budget:
        preloaded = self.preloaded_sgprs
        return budget_of(self.gpu, self.attributes, self.convention, self.system, preloaded)

    @property
    def planned_waves(self) -> int:
        """The occupancy that the passes before allocation settled on, and later ones keep to."""
        recorded = str(self.info.get("occupancy", ""))
        if recorded.isdecimal() and int(recorded):
            return int(recorded)
        return occupancy_by_workgroup(self.gpu, self.budget.workgroup, self.lds_bytes)

    def occupancy(self, vgprs: int = 0, sgprs: int = 0, agprs: int = 0) -> Occupancy:
        """The occupancy of this function if it ends up with these registers."""
        budget = self.budget
        return occupancy(
            self.gpu, vgprs, sgprs, agprs, budget.workgroup, self.lds_bytes, budget.padding
        )

    def body(self) -> str:
        """The blocks as MIR text, without the YAML around them."""
        return "\n\n".join("\n".join(self._block_lines(block)) for block in self.blocks)

    def _block_lines(self, block: Block) -> Iterator[str]:
        yield f"{block}{block.label}:"
        if block.successors:
            edges = (f"%{self.blocks[to]}({odds:#010x})" for to, odds in block.successors.items())
            yield f"  successors: {', '.join(edges)}"
        elif block is not self.blocks[-1] and not any(
            each.has("barrier") for each in block.instructions[-2:]
        ):
            yield "  successors:"  # Or a reader would take it to fall through.
        if block.live_ins:
            names = (
                f"{reg}" if lanes is None else f"{reg}:0x{lanes:016X}"
                for reg, lanes in block.live_ins
            )
            yield f"  liveins: {', '.join(names)}"
        if block.instructions and (block.successors or block.live_ins):
            yield ""
        for instruction in block.instructions:
            yield "  " + instruction.text(self.classes).replace("\n", "\n  ")

    def __repr__(self) -> str:
        count = sum(len(block.instructions) for block in self.blocks)
        blocks = "1 block" if len(self.blocks) == 1 else f"{len(self.blocks)} blocks"
        return f"<{self.name} for {self.gpu}: {count} instructions in {blocks}>"
