"""Why a range may not have a register, in words. The class and the matrix decide."""

import re
from collections.abc import Sequence

from amdgpu_ra.analysis.slots import Entry, Slot
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.ir.reserved import reserved
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Blocker, Fixed
from amdgpu_ra.target.registers import PhysReg, find_register, numbered
from amdgpu_ra.views.words import count

_FIRST_DWORD = re.compile(r"([sva])(\d{1,3})")
_TUPLE = re.compile(r"([sva])\[(\d{1,3}):(\d{1,3})\]")


class IllegalMoveError(Error):
    """The move breaks a rule, and was not made."""


def register_for(allocation: Allocation, reg: VirtReg, name: str) -> PhysReg:
    """The register called `name`, if `reg` may ever have it. `v2` also starts a tuple there."""
    reg_class = allocation.classes[reg]
    members = {each.short: each for each in reg_class.members}
    register = members.get(name) or find_register(name.removeprefix("$"))
    if register is None:
        found = _FIRST_DWORD.fullmatch(name) or _TUPLE.fullmatch(name)
        if found is None:
            raise IllegalMoveError(f"{name} is not a register. Write one like v2, v[2:3] or s4.")
        file, index = f"{found[1]}gpr", int(found[2])
        width = int(found[3]) - index + 1 if found.re is _TUPLE else reg_class.width
        register = numbered(file, index, width) if width == reg_class.width else None
    else:
        file, index, width = register.file, register.index, register.width
    if register is None or register not in reg_class:
        why = _outside_class(allocation, reg, file, index, width)
    elif register.mask & ~allocation.allocatable:
        why = _withheld(allocation, register)
    else:
        return register
    raise IllegalMoveError(f"{reg} cannot have {register.short if register else name}: {why}.")


def _outside_class(allocation: Allocation, reg: VirtReg, file: str, index: int, width: int) -> str:
    reg_class = allocation.classes[reg]
    starts = sorted({each.index for each in reg_class.members if each.file == file})
    if not starts:
        return f"its class, {reg_class}, has no {file.upper()}s"
    if width != reg_class.width:
        return f"its class, {reg_class}, is {count(reg_class.width, 'dword')} wide"
    if len(starts) > 1 and index % (step := starts[1] - starts[0]):
        return f"its class, {reg_class}, is aligned, and must start at a multiple of {step}"
    return f"its class, {reg_class}, has no such register"


def _withheld(allocation: Allocation, register: PhysReg) -> str:
    fn = allocation.editor.fn
    for each, purpose in reserved(fn).items():
        if each.mask & register.mask:
            return f"{each.short} is reserved for {purpose}"
    if register.file not in ("sgpr", "vgpr", "agpr"):
        return "the allocator never hands that out"
    return f"the budget is {count(getattr(fn.budget, f'{register.file}s'), register.file.upper())}"


def blocker_of(allocation: Allocation, reg: VirtReg, register: PhysReg) -> Blocker | None:
    """What holds `register` while `reg` is live. A range that is moving is not in its own way."""
    matrix, interval = allocation.matrix, allocation.intervals[reg]
    held = allocation.register_map.get(reg)
    blockers: dict[PhysReg, Blocker] = {}
    if held:
        matrix.remove(interval, held)
    list(matrix.free(interval, (register,), blockers))
    if held:
        matrix.add(interval, held)
    return blockers.get(register)


def obstacle(
    allocation: Allocation, rows: Sequence[Entry], reg: VirtReg, register: PhysReg
) -> str | None:
    blocker = blocker_of(allocation, reg, register)
    if blocker is None:
        return None
    if blocker is Fixed.CALL:
        return f"a call overwrites it while {reg} is live"
    if blocker is Fixed.OPERAND:
        return f"the code keeps a value of its own there while {reg} is live"
    meetings = (
        max(start, other_start)
        for start, end in allocation.intervals[reg].main.spans()
        for other_start, other_end in allocation.intervals[blocker].main.spans()
        if start < other_end and other_start < end
    )
    where = allocation.register_map[blocker].short
    return f"{blocker} is in {where}, and both are live at row {row_at(rows, min(meetings))}"


def row_at(rows: Sequence[Entry], slot: Slot) -> int:
    """That of the slot's instruction, or of the next if it has none."""
    return min(sum(entry.number < slot.entry.number for entry in rows), len(rows) - 1)
