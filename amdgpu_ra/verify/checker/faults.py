"""What the checker reports, and the sentences for it."""

from dataclasses import dataclass

from amdgpu_ra.ir.instruction import Instruction, RegOperand
from amdgpu_ra.target.registers import PhysReg, register_at
from amdgpu_ra.verify.checker.equality import Claim
from amdgpu_ra.verify.checker.graph import CALLER
from amdgpu_ra.verify.checker.values import Initial, Nothing, Patchwork, Result, Value


@dataclass(frozen=True, slots=True, repr=False)
class Fault:
    """One way in which an allocated function is not the function that it was made from."""

    kind: str
    """`value`, `exec`, `code`, `class`, `alignment`, `reserved`, `tie`, `early-clobber`, `slot`."""
    block: int
    instruction: Instruction | None
    """In the allocated function. None if the fault is the block's as a whole."""
    problem: str
    operand: int | None = None
    """Its position in the instruction, results first."""
    word: int | None = None
    """Which dword of the operand."""
    expected: str | None = None
    found: str | None = None

    def __repr__(self) -> str:
        where = f", `{brief(self.instruction)}`" if self.instruction else ""
        return f"bb.{self.block}{where}: {self.problem}."


def name_of(operand: RegOperand) -> str:
    reg = operand.reg
    if isinstance(reg, PhysReg):
        return reg.short
    return f"{reg}.{operand.sub}" if operand.sub else str(reg)


def brief(instruction: Instruction) -> str:
    """The instruction without flags, memory operands and the registers that its opcode implies."""
    count = instruction.opcode.result_count
    implied = {
        reg.unit for reg in instruction.opcode.implicit_defs + instruction.opcode.implicit_uses
    }
    words = [
        each if isinstance(each, str) else name_of(each)
        for at, each in enumerate(instruction.operands)
        if isinstance(each, str)
        or at < instruction.opcode.operand_count
        or getattr(each.reg, "unit", None) not in implied
    ]
    results = f"{', '.join(words[:count])} = " if count else ""
    return f"{results}{instruction.opcode} {', '.join(words[count:])}".rstrip()


def part_name(operand: RegOperand, unit: int, half: bool = False) -> str:
    """The dword of an operand that has this unit, or with `half` just the unit."""
    reg = operand.reg
    if operand.lanes.bit_count() == 1:
        return name_of(operand)
    if isinstance(reg, PhysReg):
        dword = register_at(reg.unit + unit & ~1, 2)
        name = dword.short if dword else reg.short
    else:
        word = (unit + (operand.sub.offset if operand.sub else 0)) // 2
        name = f"{reg}.sub{word}" if reg.width > 1 else str(reg)
    return f"the {('high', 'low')[unit % 2]} half of {name}" if half else name


def describe(value: Value, half: bool = False) -> str:
    """A value in the original's terms, where it has any."""
    if isinstance(value, Nothing):
        return value.reason
    if isinstance(value, Initial):
        dword = register_at(value.unit & ~1, 2)
        return f"what {dword.short if dword else 'it'} held when the function started"
    if isinstance(value, Patchwork):
        return "a mixture, for some of its lanes were overwritten and not put back"
    if not isinstance(value, Result):
        return "a value that depends on the path taken"
    step = value.step
    if step.twin and step.twin.instruction.opcode is step.instruction.opcode and not value.first:
        step = step.twin
    operands = step.instruction.operands
    result = operands[value.position] if value.position < len(operands) else ""
    name = "the result" if isinstance(result, str) else part_name(result, value.unit, half)
    return f"{name} from `{brief(step.instruction)}` in bb.{step.block}"


def wrong_value(
    block: int,
    instruction: Instruction | None,
    position: int | None,
    operand: RegOperand,
    unit: int,
    claim: Claim,
    half: bool = False,
) -> Fault:
    expected, found = describe(claim.wanted, half), describe(claim.found, half)
    if expected == found:
        found = f"another value of {found}"
    place = part_name(operand, unit, half)
    if operand.lanes.bit_count() > 2:
        place += f" (word {unit // 2} of {name_of(operand)})"
    place = f"operand {position} reads {place}, which" if instruction else f"at its end {place}"
    problem = f"{place} should hold {expected}, but "
    if claim.missed:
        problem += (
            f"it was written before `{brief(claim.missed.instruction)}` in "
            f"bb.{claim.missed.block} restored EXEC, so the lanes that were off hold {found}"
        )
    else:
        path = "" if claim.via in (None, CALLER) else f"on a path through bb.{claim.via} "
        problem += f"{path}it holds {found}"
    kind = "exec" if claim.missed else "value"
    return Fault(kind, block, instruction, problem, position, unit // 2, expected, found)
