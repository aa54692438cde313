"""Moves SCC, the one-bit scalar condition, into an SGPR and back.

A copy between an SGPR and SCC is legal as it stands, so `allocate` leaves it alone. This pass
shows what it becomes: a select or a compare as wide as the register, whatever the wave's size.
"""

from dataclasses import dataclass

from amdgpu_ra.errors import Error, MirError
from amdgpu_ra.ir.instruction import Instruction, RegOperand, VirtReg
from amdgpu_ra.ir.instruction_reader import InstructionReader, LineError
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.target.classes import VECTOR_KINDS, RegClass, reg_class
from amdgpu_ra.target.registers import register
from amdgpu_ra.trace import Event, PassStarted

SCC = register("scc")


@dataclass(frozen=True, slots=True)
class KeepScc:
    """How SCC is saved and restored, as lines of MIR.

    `%saved` is the SGPR, `{bits}` its width, and `{exec}` as much of EXEC. Any other `%name:class`
    is a new register.
    """

    save: str = "%saved = S_CSELECT_B{bits} 1, 0"
    restore: str = "S_CMP_LG_U{bits} %saved, 0"
    before_exec: bool = False
    """After a waterfall loop, whether `restore` comes before EXEC is restored."""


@dataclass(frozen=True, slots=True)
class SccCopyLowered(Event):
    """A copy from SCC (`saves`) or to it became instructions for a register of `bits` bits."""

    copy: Instruction
    saves: bool
    bits: int
    instructions: tuple[int, ...]


class Assembler:
    """Makes instructions of MIR text. A `%name` that it has not met is a new register."""

    def __init__(self, editor: Editor, line: int) -> None:
        self._editor, self._line = editor, line
        self.names: dict[str, VirtReg] = {}

    def __call__(self, text: str, bits: int = 32) -> list[Instruction]:
        text = text.replace("{bits}", str(bits))
        text = text.replace("{exec}", "$exec" if bits == 64 else "$exec_lo")
        reader = InstructionReader(self._editor.fn.gpu, self._register)
        lines = filter(None, map(str.strip, text.splitlines()))
        try:
            return [reader.read(each, self._editor.new_id(), self._line) for each in lines]
        except LineError as error:
            raise Error(f"cannot insert `{text.strip()}`: {error}") from None

    def _register(self, name: str, given: RegClass | None) -> tuple[VirtReg, RegClass]:
        if name not in self.names:
            if given is None:
                raise LineError(f"%{name} has no class: write it once as `%{name}:sreg_32`")
            self.names[name] = self._editor.create_register(given)
        return self.names[name], self._editor.fn.classes[self.names[name]]


def lower_scc_copies(editor: Editor, keep: KeepScc) -> Editor:
    """Gives the editor to go on with."""
    editor.trace.append(PassStarted("scc-copies"))
    for entry in list(editor.slots):
        operands = entry.instruction.copy_operands() if entry.instruction else None
        if not operands or (operands[0].reg is SCC) == (operands[1].reg is SCC):
            continue
        copy, saves = entry.code, operands[1].reg is SCC
        code, bits = _lowered(editor, copy, saves, keep)
        for each in code:
            editor.insert_before(entry, each)
        editor.remove(entry)
        editor.trace.append(SccCopyLowered(copy, saves, bits, tuple(each.id for each in code)))
    return editor.continued(editor.function())


def _lowered(
    editor: Editor, copy: Instruction, saves: bool, keep: KeepScc
) -> tuple[list[Instruction], int]:
    other = copy.regs[0 if saves else 1]
    bits, reg = 16 * other.lanes.bit_count(), other.reg
    if bits not in (32, 64) or editor.fn.kind_of(reg) in VECTOR_KINDS:
        cause = f"SCC can be copied only to and from 32 or 64 bits of SGPR, which {reg} is not"
        raise MirError(editor.fn.source, copy.line, cause)
    assemble = Assembler(editor, copy.line)
    stand_in = assemble.names["saved"] = editor.create_register(reg_class(f"sreg_{bits}"))

    def real(operand: RegOperand) -> RegOperand:
        return other if operand.is_def == saves else RegOperand(reg, operand.flags, other.sub)

    code = assemble(keep.save if saves else keep.restore, bits)
    return [each.changing(stand_in, real) for each in code], bits
