"""Makes a whole kernel of a bare body, so that `llc` can take it from there."""

import re

from amdgpu_ra.ir.function import INFO, Function
from amdgpu_ra.ir.instruction import RegOperand
from amdgpu_ra.ir.reserved import top_registers
from amdgpu_ra.target.registers import PhysReg, numbered, register

BARE_NAME = "example"

_IR_REFERENCES = re.compile(
    r' (?:from|into|on) (?:%ir\.(?:"[^"\n]*"|[-\w.$]+)|`[^`\n]*`|@[-\w.$]+)(?: \+ \d+)?'
    r"|, ![\w.]+ !\d+|,? debug-location !\d+|, !\d+\b| \(%ir-block\.[-\w.$]+\)"
)
_UNUSED_INPUTS = (
    "dispatch-ptr dispatch-id queue-ptr implicitarg-ptr flat-scratch-init lds-kernel-id "
    "workgroup-id-y workgroup-id-z cluster-id-y cluster-id-z workitem-id-y workitem-id-z"
)
_SCC = register("scc")


def without_ir_references(text: str) -> str:
    """Lines pasted from `llc`'s output point into IR that was left behind."""
    return _IR_REFERENCES.sub("", text)


def complete_kernel(fn: Function) -> None:
    fn.attributes |= {f"amdgpu-no-{name}": "" for name in _UNUSED_INPUTS.split()}
    infer_live_ins(fn)
    # The prologue uses up the scratch descriptor, so that must not be one of the body's inputs.
    inputs = {
        each.index // 4
        for reg, _ in fn.blocks[0].live_ins
        for each in reg.dwords()
        if each.file == "sgpr"
    }
    base = next(4 * quad for quad in range(len(inputs) + 1) if quad not in inputs)
    offset = 3 if base == 4 else 7
    arguments = {"workItemIDX": {"reg": "$vgpr0"}}
    if not fn.gpu.flat_scratch:
        arguments["privateSegmentBuffer"] = {"reg": str(numbered("sgpr", base, 4))}
    elif not fn.gpu.architected_scratch:
        arguments["flatScratchInit"] = {"reg": str(numbered("sgpr", base, 2))}
    if not fn.gpu.architected_scratch:
        arguments["privateSegmentWaveByteOffset"] = {"reg": str(numbered("sgpr", offset))}
    info = {"isEntryFunction": "true", "stackPtrOffsetReg": "$sgpr32", "argumentInfo": arguments}
    fn.fields = {"name": fn.name, "tracksRegLiveness": "true", INFO: info}
    fn.fields[INFO] = info | {key: str(reg) for key, reg in top_registers(fn).items()}


def infer_live_ins(fn: Function) -> None:
    """List each physical register that a block needs from before it, if the typist has not."""
    needs: list[set[PhysReg]] = [set() for _ in fn.blocks]
    changed = True
    while changed:
        changed = False
        for block in reversed(fn.blocks):
            live = {reg for successor in block.successors for reg in needs[successor]}
            for instruction in reversed(block.instructions):
                live.difference_update(*(_dwords(each) for each in instruction.regs if each.is_def))
                live.update(*(_dwords(each) for each in instruction.regs if each.reads))
            changed |= live != needs[block.index]
            needs[block.index] = live
    for block, live in zip(fn.blocks, needs, strict=True):
        live.difference_update(*(reg.dwords() for reg, _ in block.live_ins))
        block.live_ins += tuple((reg, None) for reg in sorted(live, key=lambda reg: reg.rank))


def _dwords(operand: RegOperand) -> list[PhysReg]:
    reg = operand.reg
    if isinstance(reg, PhysReg) and (reg.file not in ("special", "ttmp") or reg is _SCC):
        return reg.dwords()
    return []
