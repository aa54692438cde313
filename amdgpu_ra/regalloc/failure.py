"""Says why a range got no register: the instruction, the value, and where the budget came from."""

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.errors import OutOfRegistersError
from amdgpu_ra.ir.instruction import EARLY_CLOBBER, VirtReg
from amdgpu_ra.ir.reserved import reserved
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Blocker, Fixed, RanOut
from amdgpu_ra.target.registers import PhysReg, file_mask


def out_of_registers(allocation: Allocation, reg: VirtReg) -> OutOfRegistersError:
    fn, budget = allocation.editor.fn, allocation.editor.fn.budget
    file = allocation.classes[reg].file
    limit = getattr(budget, f"{file}s")
    source = budget.sgpr_source if file == "sgpr" else budget.vgpr_source
    usable = (allocation.allocatable & file_mask(file, limit)).bit_count() // 2

    def rank(entry: Entry) -> tuple[bool, int]:
        return entry.code.line > 0, _need(allocation, entry, file)

    entry = max(allocation.editor.references(reg), key=rank)
    need = _need(allocation, entry, file)
    purposes = {
        why for each, why in reserved(fn).items() if each.file == file and each.index < limit
    }
    less = f", less {limit - usable} for {' and '.join(sorted(purposes))}" if purposes else ""
    blockers: dict[PhysReg, Blocker] = {}
    order = allocation.order(reg).registers
    free = [*allocation.matrix.free(allocation.intervals[reg], order, blockers)]
    if need > usable:
        cause = f"its operands need {need} at once and"
        advice = f"Raise it to {need + limit - usable} or more."
    else:
        cause = f"{_in_the_way(allocation, blockers, free)}, and"
        advice = "Raise the budget."
    value = allocation.original(reg)
    message = (
        f"{fn.source}:{_line_near(entry)}: no {file.upper()}s left for {value} ({reg.width} wide) "
        f"in {entry.code.opcode}: {cause} the budget is {limit}, set by {source}{less}. {advice}"
    )
    pieces = (each for each in (reg, *blockers.values()) if isinstance(each, VirtReg))
    originals = {
        each: allocation.originals[each] for each in pieces if each in allocation.originals
    }
    allocation.emit(RanOut(reg, message, blockers, originals))
    return OutOfRegistersError(message)


def _need(allocation: Allocation, entry: Entry, file: str) -> int:
    """The dwords that an instruction's own operands take. Results may reuse those of inputs."""
    inputs, results = set(), set()
    for operand in entry.code.regs:
        reg = operand.reg
        if isinstance(reg, VirtReg) and allocation.classes[reg].file == file:
            lanes = {(reg, bit // 2) for bit in range(64) if operand.lanes >> bit & 1}
            if operand.is_def:
                results |= lanes
            if operand.reads or operand.flags & EARLY_CLOBBER:
                inputs |= lanes
    widest = max((reg.width for reg, _ in inputs | results), default=0)
    return max(len(inputs), len(results), widest)


def _in_the_way(
    allocation: Allocation, blockers: dict[PhysReg, Blocker], free: list[PhysReg]
) -> str:
    if free:
        return "the policies turned down every free register"
    if not blockers:
        return "no aligned run of that many is free of reserved registers"
    ranges = [
        str(allocation.original(each)) for each in blockers.values() if isinstance(each, VirtReg)
    ]
    names = list(dict.fromkeys(ranges))
    causes = []
    if names:
        held = ", ".join(names if len(names) <= 6 else [*names[:6], "..."])
        causes.append(f"is held by values that are needed there too ({held})")
    if Fixed.OPERAND in blockers.values():
        causes.append("is named by the code")
    if Fixed.CALL in blockers.values():
        causes.append("is overwritten by a call")
    return f"each place that it fits {' or '.join(causes)}"


def _line_near(entry: Entry) -> int:
    """Spill code has no line of its own, so take that of the next instruction that has."""
    at = entry
    while not (at.instruction and at.instruction.line) and at.next is not entry:
        at = at.next
    return at.instruction.line if at.instruction else 1
