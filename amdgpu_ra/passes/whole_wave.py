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
    Operand,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.passes.physical import units_named
from amdgpu_ra.passes.sgpr_lanes import LANE_WRITE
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


def preallocate_whole_wave(editor: Editor, policies: Policies) -> list[Allocation]:
    """Give each VGPR that is written in whole-wave mode the first register that nothing names."""
    regs = _written_in_whole_wave_mode(editor)
    if not regs:
        return []
    editor.trace.append(PassStarted("si-pre-allocate-wwm-regs"))
    allocation = Allocation(editor, "pre-wwm", policies, pool=~units_named(editor))
    policies.plan(allocation)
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
    classes = editor.fn.classes
    for block in editor.cfg.order:
        inside = False
        for entry in editor.slots.in_block(block):
            if "_STRICT_W" in (name := entry.code.opcode.name):
                inside = name.startswith("ENTER")
            elif inside and name != LANE_WRITE:
                for operand in entry.code.regs:
                    reg = operand.reg
                    is_result = operand.flags & (DEF | IMPLICIT) == DEF
                    if is_result and isinstance(reg, VirtReg) and classes[reg].kind == "vgpr":
                        found[reg] = None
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
    move = f"S_MOV_B{bits}"
    effects = [
        RegOperand(whole, DEF | IMPLICIT),
        RegOperand(_SCC, DEF | IMPLICIT | DEAD),
        RegOperand(whole, IMPLICIT),
    ]
    for entry in copies:
        if _scc_is_live(editor, entry):
            switch_on = [
                editor.build(move, [RegOperand(saved, DEF), RegOperand(mask, KILL)]),
                editor.build(move, [RegOperand(mask, DEF), "-1"]),
            ]
        else:
            operands: list[Operand] = [RegOperand(saved, DEF), "-1", *effects]
            switch_on = [editor.build(f"S_OR_SAVEEXEC_B{bits}", operands)]
        for each in switch_on:
            editor.insert_before(entry, each)
        restore = editor.build(move, [RegOperand(mask, DEF), RegOperand(saved, KILL)])
        editor.insert_after(entry, restore)
        editor.replace(entry, Instruction(entry.code.id, opcode("COPY"), entry.code.operands))


def _scc_is_live(editor: Editor, entry: Entry) -> bool:
    return editor.fixed_range([_SCC], _SCC.unit).segment_at(entry.base) is not None


def reserve_carriers(editor: Editor, allocation: Allocation) -> None:
    """Keep the VGPR run away from the registers that the carriers were given.

    LLVM leaves out an AGPR that a piece waits in. But the copy into it writes every lane, so it
    could destroy what another value keeps in the inactive ones.
    """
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
