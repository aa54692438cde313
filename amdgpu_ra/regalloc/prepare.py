"""Checks that a function is ready for allocation, and tidies what typed MIR leaves loose."""

from amdgpu_ra.errors import MirError
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import KILL, RENAMABLE, TIED, UNDEF, Instruction, RegOperand
from amdgpu_ra.ir.instruction_reader import WATERFALL_TRAITS
from amdgpu_ra.ir.other_formats import RIGHT_FILE
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.classes import VECTOR_KINDS

_SSA_ONLY = ("PHI", "REG_SEQUENCE", "INSERT_SUBREG", "EXTRACT_SUBREG", "SUBREG_TO_REG")


def prepare(editor: Editor) -> None:
    _require_scalar_operands(editor.fn)
    _require_right_stage(editor)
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


def _require_right_stage(editor: Editor) -> None:
    fn, cause = editor.fn, ""
    if any(each.name == "vreg_1" and editor.is_used(reg) for reg, each in fn.classes.items()):
        cause = "is in SSA form, and still has booleans of class vreg_1"
    elif fn.fields.get("noVRegs") == "true" and not fn.classes:
        operands = (operand for each in fn.instructions() for operand in each.regs)
        if any(operand.flags & RENAMABLE for operand in operands):
            cause = "has been allocated already"
    if cause:
        raise MirError(fn.source, fn.blocks[0].line, f"{fn.name} {cause}; use {RIGHT_FILE}")


def _require_out_of_ssa(source: str, instruction: Instruction) -> None:
    if instruction.opcode.name in _SSA_ONLY:
        cause = f"{instruction.opcode} belongs to SSA form, which ends before allocation"
        raise MirError(source, instruction.line, f"{cause}; use {RIGHT_FILE}")
    for positions in instruction.ties():
        result, use = (instruction.operands[at] for at in positions)
        if isinstance(result, str) or isinstance(use, str):
            continue
        if result.reg is not use.reg or (result.sub is not use.sub and not use.flags & UNDEF):
            raise MirError(
                source,
                instruction.line,
                f"{instruction.opcode} overwrites its input {use.reg}, so the result must be "
                f"{use.reg} too and not {result.reg}; COPY it first to keep the old value. "
                f"If this is SSA form from llc, use {RIGHT_FILE}",
            )


def divergent_operands(fn: Function, code: Instruction) -> tuple[int, ...]:
    """The positions of the operands that need a waterfall loop."""
    if not code.opcode.traits & WATERFALL_TRAITS:
        return ()
    return tuple(
        at
        for at, each in enumerate(code.operands)
        if isinstance(each, RegOperand)
        and fn.kind_of(each.reg) in VECTOR_KINDS
        and (needed := code.operand_class(at, fn.gpu))
        and needed.kind == "sgpr"
    )


def _require_scalar_operands(fn: Function) -> None:
    for code in (part for each in fn.instructions() for part in each.parts):
        for at in divergent_operands(fn, code):
            cause = (
                f"operand {at} of {code.opcode} must be scalar, but {code.operands[at]} is a "
                'vector register. Build a loop for it first: `ra.run("waterfall", fn).after`'
            )
            raise MirError(fn.source, code.line, cause)
