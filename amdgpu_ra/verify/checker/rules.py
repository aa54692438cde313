"""The hardware's rules about which registers an instruction may name."""

from collections.abc import Iterator
from itertools import combinations

from amdgpu_ra.ir.instruction import EARLY_CLOBBER, IMPLICIT, Instruction, RegOperand, VirtReg
from amdgpu_ra.ir.reserved import allocatable, callee_saved, reserved
from amdgpu_ra.target.registers import PhysReg, register, units_of
from amdgpu_ra.verify.checker import shapes
from amdgpu_ra.verify.checker.cells import cells_of, is_vector
from amdgpu_ra.verify.checker.faults import Fault, name_of
from amdgpu_ra.verify.checker.symbolic import Run
from amdgpu_ra.verify.checker.values import Kind, Nothing, Step

Breach = tuple[str, int, str]
"""A fault's kind, the operand's position, and the problem."""

_FILES = ("sgpr", "vgpr", "agpr")
_NO_CODE = ("BUNDLE", "KILL", "IMPLICIT_DEF")


def broken_rules(original: Run, allocated: Run) -> Iterator[Fault]:
    rules = _Rules(original, allocated)
    steps = {step.instruction: step for step in allocated.steps}
    for block in allocated.fn.blocks:
        for instruction in (part for each in block.instructions for part in each.parts):
            if instruction.opcode.is_debug or instruction.opcode.name in _NO_CODE:
                continue
            for kind, position, problem in rules.breaches(instruction, steps.get(instruction)):
                yield Fault(kind, block.index, instruction, problem, position)


def _registers(instruction: Instruction) -> list[tuple[int, RegOperand]]:
    return [(at, op) for at, op in enumerate(instruction.operands) if not isinstance(op, str)]


class _Rules:
    def __init__(self, original: Run, allocated: Run) -> None:
        self._before, self._after = before, after = original.fn, allocated.fn
        self._usable, self._reserved = allocatable(before), reserved(before)
        self._slots = {str(each["id"]): each for each in after.stack}
        self._not_our_choice = {
            (part.opcode, at, operand.reg)
            for instruction in before.instructions()
            for part in instruction.parts
            for at, operand in _registers(part)
            if isinstance(operand.reg, PhysReg)
        }
        written = (op.reg for each in before.instructions() for op in each.regs if op.is_def)
        self._callers_own = callee_saved(before) & units_of([*written, register("sgpr30_sgpr31")])
        self._whole_wave_values = set(before.whole_wave)
        self._whole_wave_units = allocated.spoilt
        for step in allocated.steps:
            if step.whole_wave and step.twin and step.twin.whole_wave:
                self._note_whole_wave_results(step, step.twin)

    def _note_whole_wave_results(self, step: Step, twin: Step) -> None:
        for old, new in zip(twin.instruction.regs, step.instruction.regs, strict=False):
            reg = old.reg
            if old.is_def and isinstance(reg, VirtReg) and self._before.classes[reg].kind == "vgpr":
                self._whole_wave_values.add(reg)
                self._whole_wave_units |= getattr(new.reg, "mask", 0)

    def breaches(self, instruction: Instruction, step: Step | None) -> Iterator[Breach]:
        for at, operand in _registers(instruction):
            reg = operand.reg
            chosen = (instruction.opcode, at, reg) not in self._not_our_choice
            if chosen and isinstance(reg, PhysReg) and reg.file in (*_FILES, "vcc"):
                yield from self._class(instruction, at, reg)
                if operand.is_def and reg.mask & ~self._usable:
                    yield from self._off_limits(instruction, at, reg)
        yield from _ties(instruction)
        if slot := shapes.slot_of(instruction):
            yield from self._slot(instruction, *slot)
        if step and step.twin:
            yield from self._like_twin(step, step.twin)
            yield from _overlaps(step, step.twin)

    def _class(self, instruction: Instruction, at: int, reg: PhysReg) -> Iterator[Breach]:
        gpu = self._after.gpu
        needed = instruction.operand_class(at, gpu)
        is_odd = gpu.unified_file and reg.file != "sgpr" and reg.width > 1 and reg.index % 2
        if is_odd and (needed or instruction.opcode.is_inline_asm):
            yield "alignment", at, f"{reg.short} starts at an odd register, which {gpu} forbids"
        elif needed and reg not in needed:
            yield "class", at, f"operand {at} must be in the class {needed}, and {reg.short} is not"

    def _off_limits(self, instruction: Instruction, at: int, reg: PhysReg) -> Iterator[Breach]:
        saves_exec = any(map(shapes.is_exec, instruction.regs)) and instruction.has("salu")
        if saves_exec and reg is self._after.info_register("sgprForEXECCopy"):
            return
        if instruction.opcode.name in shapes.LANE_MOVES and not reg.mask & ~self._callers_own:
            return  # The code itself overwrote it, and the caller gets it back.
        purpose = next((why for each, why in self._reserved.items() if each.mask & reg.mask), None)
        if purpose:
            yield "reserved", at, f"it writes {reg.short}, which is reserved for {purpose}"
        else:
            limit = f"{getattr(self._before.budget, f'{reg.file}s')} {reg.file.upper()}s"
            yield "reserved", at, f"it writes {reg.short}, which is outside the budget of {limit}"

    def _slot(self, instruction: Instruction, slot: str, offset: int) -> Iterator[Breach]:
        found = self._slots.get(slot, {})
        needed, size = 2 * (offset + len(cells_of(instruction.regs[0]))), int(found.get("size", 0))
        if found.get("type") != "spill-slot":
            yield "slot", 1, f"%stack.{slot} is not a spill slot"
        elif needed > size:
            yield "slot", 1, f"it needs {needed} bytes of %stack.{slot}, which has {size}"
        elif (found.get("stack-id") == "sgpr-spill") != instruction.has("salu"):
            yield "slot", 1, f"%stack.{slot} is a slot for the other kind of register"

    def _like_twin(self, step: Step, twin: Step) -> Iterator[Breach]:
        operands = step.instruction.operands
        for at, old in _registers(twin.instruction):
            new = operands[at] if at < len(operands) else ""
            if isinstance(new, str):
                if step.kind is Kind.EFFECT:
                    yield "code", at, f"the original's operand {name_of(old)} is missing"
                continue
            if isinstance(old.reg, PhysReg):
                is_fixed = old.flags & IMPLICIT or step.kind is Kind.EFFECT
                if is_fixed and new.reg is not old.reg:
                    yield "class", at, f"operand {at} must stay {name_of(old)}"
            elif is_vector(self._before, old) != is_vector(self._after, new):
                needed = "vector" if is_vector(self._before, old) else "scalar"
                yield "class", at, f"{name_of(old)} needs a {needed} register, not {name_of(new)}"
            elif (
                new.is_def
                and getattr(new.reg, "mask", 0) & self._whole_wave_units
                and old.reg not in self._whole_wave_values
                and not step.whole_wave
            ):
                shared = f"{name_of(old)} is put in {name_of(new)}"
                yield "reserved", at, f"{shared}, whose inactive lanes whole-wave code overwrites"


def _ties(instruction: Instruction) -> Iterator[Breach]:
    for result_at, use_at in instruction.ties():
        result, use = instruction.operands[result_at], instruction.operands[use_at]
        if isinstance(result, str) or isinstance(use, str) or result.reg is use.reg:
            continue
        names = f"{name_of(result)} and {name_of(use)}"
        yield "tie", use_at, f"it overwrites operand {use_at}, so {names} must be one register"


def _overlaps(step: Step, twin: Step) -> Iterator[Breach]:
    instruction = step.instruction
    operands = dict(_registers(instruction))
    early = {at for at, each in _registers(twin.instruction) if each.flags & EARLY_CLOBBER}
    results = [at for at, each in operands.items() if each.is_def and not each.flags & IMPLICIT]
    for one, other in combinations(results, 2):
        if set(cells_of(operands[one])) & set(cells_of(operands[other])):
            names = f"{name_of(operands[one])} and {name_of(operands[other])}"
            yield "class", other, f"its results {names} overlap"
    for at in sorted(early.union(instruction.opcode.early_clobbers) & operands.keys()):
        written = set(cells_of(operands[at]))
        for use, values in twin.inputs.items():
            if use not in operands or (at, use) in instruction.ties():
                continue
            read = zip(cells_of(operands[use]), values, strict=False)
            if any(cell in written and not isinstance(value, Nothing) for cell, value in read):
                problem = (
                    f"{name_of(operands[at])} is written before the inputs have all been read "
                    f"(early-clobber), so it may not overlap {name_of(operands[use])}"
                )
                yield "early-clobber", at, problem
