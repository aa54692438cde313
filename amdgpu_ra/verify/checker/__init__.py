"""The symbolic checker: does an allocated function read the same values as its original?

It sees only the two functions, so it judges LLVM's allocations and a learner's as it does ours.
"""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import RegOperand
from amdgpu_ra.ir.reserved import allocatable, callee_saved
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.verify.checker.equality import Prover, strays
from amdgpu_ra.verify.checker.faults import Fault, brief, name_of, wrong_value
from amdgpu_ra.verify.checker.pairing import Pairing
from amdgpu_ra.verify.checker.rules import broken_rules
from amdgpu_ra.verify.checker.symbolic import Run, execute
from amdgpu_ra.verify.checker.values import Initial, Kind, Step, Value

__all__ = ["MAX_FAULTS", "Fault", "find_faults"]

MAX_FAULTS = 50


def find_faults(before: Function, after: Function) -> list[Fault]:
    """The first `MAX_FAULTS` ways in which `after` is no allocation of `before`, or none."""
    if faults := list(islice(_changed_edges(before, after), MAX_FAULTS)):
        return faults
    if not before.blocks:
        return []
    original = execute(before)
    allocated = execute(after, original, _owed_to_caller(before, after))
    if faults := list(islice(_changed_effects(original, allocated), MAX_FAULTS)):
        return faults
    prover, wrong = Pairing(original, allocated).pair()
    found = chain(
        (fault for step in wrong for fault in _wrong_reads(prover, step)),
        _wrong_ends(prover, original, allocated),
        broken_rules(original, allocated),
    )
    return list(islice(found, MAX_FAULTS))


def _owed_to_caller(before: Function, after: Function) -> list[PhysReg]:
    """Callee-saved SGPRs, once the pass that saves them has run. VGPRs are saved later still."""
    if not after.frame_flag("isCalleeSavedInfoValid"):
        return []
    owed = callee_saved(before) & allocatable(before)
    written = {each.reg for code in after.instructions() for each in code.regs if each.is_def}
    dwords = {each for reg in written if isinstance(reg, PhysReg) for each in reg.dwords()}
    return sorted((r for r in dwords if r.file == "sgpr" and r.mask & owed), key=lambda r: r.unit)


def _changed_edges(before: Function, after: Function) -> Iterator[Fault]:
    if len(before.blocks) != len(after.blocks):
        counts = f"{len(after.blocks)} blocks, but the original has {len(before.blocks)}"
        yield Fault("code", 0, None, f"the function has {counts}")
        return
    for old, new in zip(before.blocks, after.blocks, strict=True):
        if old.successors.keys() != new.successors.keys():
            yield Fault("code", new.index, None, "its successors are not the original's")


def _changed_effects(original: Run, allocated: Run) -> Iterator[Fault]:
    """Stores, calls, branches and the like must all be there, in order."""
    effects: dict[int, tuple[list[Step], list[Step]]] = {block: ([], []) for block in original.ends}
    for side, run in enumerate((original, allocated)):
        for step in run.steps:
            if step.kind is Kind.EFFECT:
                effects[step.block][side].append(step)
    for block, (olds, news) in effects.items():
        for old, new in zip_longest(olds, news):
            if old and new and old.signature == new.signature:
                continue
            if new is None:
                yield Fault("code", block, None, f"`{brief(old.instruction)}` is missing")
            elif new.on_loan:
                yield _unpaired(new)
            else:
                there = f"`{brief(old.instruction)}`" if old else "nothing"
                yield Fault("code", block, new.instruction, f"here the original has {there}")
            break


def _unpaired(step: Step) -> Fault:
    if not step.on_loan:
        return Fault("code", step.block, step.instruction, "the original has nothing like it here")
    problem = "spill code has changed EXEC before it, and has not put the old mask back"
    return Fault("exec", step.block, step.instruction, problem)


def _wrong_reads(prover: Prover, step: Step) -> Iterator[Fault]:
    if step.twin is None:
        yield _unpaired(step)
        return
    if strays(step.twin, step):
        problem = (
            f"it repeats `{brief(step.twin.instruction)}` outside its loop, where the scalar input "
            "no longer has the value that it had when each lane left"
        )
        yield Fault("exec", step.block, step.instruction, problem)
    for at, wanted in step.twin.inputs.items():
        found, old = step.inputs.get(at, []), step.twin.instruction.operands[at]
        assert isinstance(old, RegOperand)
        if len(found) != len(wanted):
            problem = f"operand {at} must be a register as wide as {name_of(old)}"
            yield Fault("class", step.block, step.instruction, problem, at)
            continue
        operand = step.instruction.operands[at]
        assert isinstance(operand, RegOperand)
        yield from _first_wrong_word(prover, step.block, step, at, operand, wanted, found)


def _wrong_ends(prover: Prover, original: Run, allocated: Run) -> Iterator[Fault]:
    for block, held in allocated.ends.items():
        for reg, found in held.items():
            at_start: list[Value] = [Initial(reg.unit + unit) for unit in range(reg.units)]
            wanted = original.ends[block].get(reg, at_start)
            yield from _first_wrong_word(prover, block, None, None, RegOperand(reg), wanted, found)


def _first_wrong_word(
    prover: Prover,
    block: int,
    step: Step | None,
    position: int | None,
    operand: RegOperand,
    wanted: list[Value],
    found: list[Value],
) -> Iterator[Fault]:
    for unit, pair in enumerate(zip(wanted, found, strict=True)):
        if claim := prover.refute(*pair):
            other = unit ^ 1
            half = other < len(wanted) and not prover.refute(wanted[other], found[other])
            instruction = step.instruction if step else None
            yield wrong_value(block, instruction, position, operand, unit, claim, half)
            return
