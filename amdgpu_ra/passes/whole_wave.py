"""Registers for values whose inactive lanes matter.

The allocator sees liveness by instruction and not by lane, so it would let another value use the
inactive lanes of such a register. Each is therefore placed first, and then reserved.
"""

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.instruction import (
    DEAD,
    DEF,
    IMPLICIT,
    KILL,
    RENAMABLE,
    Instruction,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.passes.physical import units_named
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.events import Blocker, RunStarted, Searched
from amdgpu_ra.regalloc.failure import out_of_registers
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.regalloc.rewriter import rewrite
from amdgpu_ra.target.opcodes import opcode
from amdgpu_ra.target.registers import PhysReg, register
from amdgpu_ra.trace import PassStarted

_SCC = register("scc")
_LANE_MOVES = ("SI_SPILL_S32_TO_VGPR", "SI_RESTORE_S32_FROM_VGPR")


def preallocate_whole_wave(editor: Editor) -> list[Allocation]:
    """Give each VGPR that is written in whole-wave mode the first register that nothing names."""
    regs = _written_in_whole_wave_mode(editor)
    if not regs:
        return []
    editor.trace.append(PassStarted("si-pre-allocate-wwm-regs"))
    allocation = Allocation(editor, "pre-wwm", Policies(), pool=~units_named(editor))
    intervals = tuple(allocation.intervals[reg] for reg in regs)
    allocation.emit(RunStarted(allocation.name, allocation.allocatable, intervals, {}))
    for reg in regs:
        order, interval = allocation.class_order(allocation.classes[reg]), allocation.intervals[reg]
        blockers: dict[PhysReg, Blocker] = {}
        found = next(allocation.matrix.free(interval, order.registers, blockers), None)
        allocation.emit(Searched(reg, order, blockers, found))
        if found is None:
            raise out_of_registers(allocation, reg)
        allocation.assign(reg, found)
    rewrite(allocation, renamable=False)
    _reserve(editor, list(allocation.register_map.values()))
    return [allocation]


def _written_in_whole_wave_mode(editor: Editor) -> list[VirtReg]:
    found: dict[VirtReg, None] = {}
    for block in editor.cfg.order:
        inside = False
        for entry in editor.slots.in_block(block):
            if "_STRICT_W" in (name := entry.code.opcode.name):
                inside = name.startswith("ENTER")
            elif inside and name != _LANE_MOVES[0]:
                for operand in entry.code.regs:
                    reg = operand.reg
                    if operand.flags & (DEF | IMPLICIT) == DEF and isinstance(reg, VirtReg):
                        found |= {reg: None} if editor.fn.classes[reg].kind == "vgpr" else {}
    return list(found)


def lower_whole_wave_copies(editor: Editor) -> None:
    """A carrier that was split is copied with every lane switched on."""
    copies = [e for e in editor.slots if e.instruction and e.instruction.opcode.name == "WWM_COPY"]
    if not copies:
        return
    editor.trace.append(PassStarted("si-lower-wwm-copies"))
    saved, bits = editor.fn.info_register("sgprForEXECCopy"), editor.fn.gpu.wave_size
    if saved is None:
        raise Error(f"{editor.fn.name} needs sgprForEXECCopy in its machineFunctionInfo.")
    mask, whole = register("exec" if bits == 64 else "exec_lo"), register("exec")
    for entry in copies:
        if _scc_is_live(editor, entry):
            editor.insert_before(
                entry,
                editor.build(f"S_MOV_B{bits}", [RegOperand(saved, DEF), RegOperand(mask, KILL)]),
            )
            editor.insert_before(
                entry, editor.build(f"S_MOV_B{bits}", [RegOperand(mask, DEF), "-1"])
            )
        else:
            effects = [
                RegOperand(whole, DEF | IMPLICIT),
                RegOperand(_SCC, DEF | IMPLICIT | DEAD),
                RegOperand(whole, IMPLICIT),
            ]
            editor.insert_before(
                entry,
                editor.build(f"S_OR_SAVEEXEC_B{bits}", [RegOperand(saved, DEF), "-1", *effects]),
            )
        editor.insert_after(
            entry, editor.build(f"S_MOV_B{bits}", [RegOperand(mask, DEF), RegOperand(saved, KILL)])
        )
        editor.replace(entry, Instruction(entry.code.id, opcode("COPY"), entry.code.operands))


def _scc_is_live(editor: Editor, entry: Entry) -> bool:
    return editor.fixed_range([_SCC], _SCC.unit).segment_at(entry.base) is not None


def reserve_carriers(editor: Editor, allocation: Allocation) -> None:
    """Keep the VGPR run away from the registers that the carriers were given."""
    if not allocation.register_map:
        return
    _reserve(editor, list(allocation.register_map.values()))
    carriers = set(allocation.register_map.values())
    for entry in editor.slots:
        if entry.instruction and any(
            op.reg in carriers and op.flags & RENAMABLE for op in entry.code.regs
        ):
            operands = (
                each.with_flags(drop=RENAMABLE)
                if isinstance(each, RegOperand) and each.reg in carriers
                else each
                for each in entry.code.operands
            )
            editor.overwrite(entry, entry.code.with_operands(operands))


def _reserve(editor: Editor, registers: list[PhysReg]) -> None:
    before = editor.fn.info.get("wwmReservedRegs") or ()
    editor.set_info("wwmReservedRegs", list(dict.fromkeys([*before, *map(str, registers)])))
