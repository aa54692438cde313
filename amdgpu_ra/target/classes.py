"""Register classes: the sets of physical registers that a virtual register may be given."""

import re
from functools import cache, cached_property

from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.registers import PhysReg, SubReg, all_subregs, expand
from amdgpu_ra.target.tables import register_table

VECTOR_KINDS = ("vgpr", "agpr", "av")
_KINDS = {4: "vgpr", 8: "agpr", 12: "av", 16: "sgpr"}
_WIDENS = re.compile(
    r"(?:[va]gpr_(?=32)|[va]reg_)((?:32|64|96|128|160|192|256|512|1024)(_align2)?)"
)


class RegClass:
    """A class such as `vreg_128`. Each exists once: get it from `find_class`."""

    def __init__(self, name: str) -> None:
        row = register_table()["classes"][name]
        bits, flags, allocatable, priority, always_global, copy_cost, _, *lists = row
        self.name = name
        self.bits: int = bits
        self.units: int = max(bits // 16, 1)
        self.width: int = (self.units + 1) // 2
        self.kind = _KINDS.get(flags & 28, "mixed")
        """`sgpr`, `vgpr`, `agpr`, or `av` for a class that spans both vector files."""
        self.file = "vgpr" if self.kind == "av" else self.kind
        """The file that it counts towards."""
        self.allocatable = bool(allocatable)
        self.priority: int = priority
        self.always_global = bool(always_global)
        self.copy_cost: int = copy_cost
        self._members, self._subclasses = lists

    @cached_property
    def members(self) -> tuple[PhysReg, ...]:
        """In the order that the allocator tries them."""
        return tuple(expand(self._members))

    @cached_property
    def member_set(self) -> frozenset[PhysReg]:
        return frozenset(self.members)

    @cached_property
    def subclasses(self) -> tuple[RegClass, ...]:
        """Itself and every class inside it, larger ones first."""
        return tuple(class_by_number(int(number)) for number in self._subclasses.split())

    def __contains__(self, register: object) -> bool:
        return register in self.member_set

    def __repr__(self) -> str:
        return self.name


@cache
def find_class(name: str) -> RegClass | None:
    return RegClass(name) if name in register_table()["classes"] else None


def reg_class(name: str) -> RegClass:
    """As `find_class`, for a name that is known to exist."""
    found = find_class(name)
    if found is None:
        raise KeyError(name)
    return found


@cache
def class_by_number(number: int) -> RegClass:
    """Inline assembly names its operands' classes by LLVM's number for them."""
    return reg_class(list(register_table()["classes"])[number])


@cache
def constrain(current: RegClass, needed: RegClass | None, sub: SubReg | None) -> RegClass | None:
    """The largest part of `current` whose registers, cut down to `sub`, are all in `needed`."""
    for candidate in current.subclasses:
        if sub is None:
            if needed is None or candidate in needed.subclasses:
                return candidate
            continue
        parts = [member.sub(sub) for member in candidate.members]
        if parts and all(part and (needed is None or part in needed) for part in parts):
            return candidate
    return None


@cache
def widened(current: RegClass, gpu: Gpu) -> RegClass:
    """The class that also takes the other vector file, where the GPU and LLVM allow it."""
    match = _WIDENS.fullmatch(current.name)
    return reg_class(f"av_{match[1]}") if match and gpu.has_agprs else current


@cache
def covering_subregs(whole: RegClass, lanes: int) -> tuple[SubReg, ...]:
    """Few subregisters of `whole` that together are exactly `lanes`, the widest first."""
    chosen = []
    while lanes:
        fitting = (
            index
            for index in all_subregs()
            if not index.lanes & ~lanes
            and index.units < whole.units
            and constrain(whole, None, index) is whole
        )
        chosen.append(max(fitting, key=lambda index: index.units))
        lanes &= ~chosen[-1].lanes
    return tuple(chosen)
