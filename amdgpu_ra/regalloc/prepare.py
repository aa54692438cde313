"""Checks that a function is ready for allocation, and tidies what typed MIR leaves loose."""

from amdgpu_ra.errors import MirError
from amdgpu_ra.ir.instruction import KILL, TIED, UNDEF, Instruction, RegOperand
from amdgpu_ra.regalloc.editor import Editor

_SSA_ONLY = ("PHI", "REG_SEQUENCE", "INSERT_SUBREG", "EXTRACT_SUBREG", "SUBREG_TO_REG")


def prepare(editor: Editor) -> None:
    for entry in editor.slots:
        if (instruction := entry.instruction) is None:
            continue
        flags = 0
        for operand in instruction.regs:
            flags |= operand.flags
        if flags & TIED or instruction.opcode.name in _SSA_ONLY:
            for part in instruction.parts:
                _require_out_of_ssa(editor.fn.source, part)
        if flags & KILL:  # The rewriter works these out afresh.
            operands = (
                each.with_flags(drop=KILL)
                if isinstance(each, RegOperand) and _may_move(each)
                else each
                for each in instruction.operands
            )
            editor.overwrite(entry, instruction.with_operands(operands))
    for interval in list(editor.intervals.values()):
        if editor.flag_dead_results(interval):
            editor.separate(interval.reg)


def _may_move(operand: RegOperand) -> bool:
    return getattr(operand.reg, "file", "") != "special"


def _require_out_of_ssa(source: str, instruction: Instruction) -> None:
    if instruction.opcode.name in _SSA_ONLY:
        cause = f"{instruction.opcode} belongs to SSA form, which ends before allocation"
        raise MirError(source, instruction.line, f"{cause}; use `llc-22 -stop-before=greedy`")
    for positions in instruction.ties():
        result, use = (instruction.operands[at] for at in positions)
        if isinstance(result, str) or isinstance(use, str):
            continue
        if result.reg is not use.reg or (result.sub is not use.sub and not use.flags & UNDEF):
            raise MirError(
                source,
                instruction.line,
                f"{instruction.opcode} overwrites its input {use.reg}, so the result must be "
                f"{use.reg} too and not {result.reg}; COPY it first to keep the old value",
            )
