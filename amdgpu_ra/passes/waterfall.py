"""Builds a loop around an instruction whose scalar operand differs from lane to lane.

A buffer or image instruction takes its descriptor in SGPRs, one for the whole wave. When it sits in
VGPRs, each trip of the *waterfall loop* takes the first waiting lane's descriptor, serves all lanes
that have the same one, and switches them off. The loop's mask arithmetic overwrites SCC.
"""

from dataclasses import dataclass

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.errors import MirError
from amdgpu_ra.ir.bare import infer_live_ins
from amdgpu_ra.ir.function import CERTAIN, Function
from amdgpu_ra.ir.instruction import DEF, KILL, Instruction, RegOperand, VirtReg
from amdgpu_ra.passes.scc_copies import SCC, Assembler, KeepScc
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.prepare import divergent_operands
from amdgpu_ra.target.classes import reg_class
from amdgpu_ra.trace import (
    BlocksSplit,
    Event,
    Inserted,
    LiveInsSet,
    PassStarted,
    SuccessorsSet,
    replay,
)


@dataclass(frozen=True, slots=True)
class LoopNeeded(Event):
    """The operands at these positions must be scalar, and are in vector registers."""

    instruction: Instruction
    positions: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class SccChecked(Event):
    """Whether SCC must outlive the loop: it must if an instruction will read it."""

    instruction: int
    reader: Instruction | None
    """A later instruction of the same block that reads it."""
    live_into: int | None
    """Or else a successor, numbered as in the input, that needs it."""

    @property
    def is_live(self) -> bool:
        return self.reader is not None or self.live_into is not None


@dataclass(frozen=True, slots=True)
class CopiedToVgprs(Event):
    """The loop reads a copy, since V_READFIRSTLANE_B32 and the compares cannot take the operand."""

    operand: RegOperand
    copy: VirtReg
    reason: str


@dataclass(frozen=True, slots=True)
class LoopBuilt(Event):
    """Block `header` picks the lanes, the next serves them, and the one after restores EXEC."""

    instruction: int
    header: int


def insert_waterfall_loops(editor: Editor, keep: KeepScc) -> Editor:
    """Gives the editor to go on with, as the blocks have changed."""
    editor.trace.append(PassStarted("waterfall"))
    original = editor.function()
    infer_live_ins(original)
    checks = check_scc(original)
    starts: set[int] = set()
    loops: dict[int, Assembler] = {}
    for entry in list(editor.slots):
        if entry.instruction and (check := checks.get(entry.code.id)):
            loops[entry.code.id] = assemble = Assembler(editor, entry.code.line)
            starts |= _surround(editor, entry, check, keep, assemble)
    if not loops:
        return editor
    fn = editor.function()

    def emit(events: list[Event]) -> Function:
        editor.trace += events
        return replay(fn, events)

    fn = emit([BlocksSplit(frozenset(starts))])
    fn = emit(_back_edges(fn, loops))
    inferred = fn.copy()
    infer_live_ins(inferred)
    changed = (
        new
        for old, new in zip(fn.blocks, inferred.blocks, strict=True)
        if old.live_ins != new.live_ins
    )
    return editor.continued(emit([LiveInsSet(each.index, each.live_ins) for each in changed]))


def check_scc(fn: Function) -> dict[int, SccChecked]:
    """Walk each block backwards, and note who needs SCC at each instruction that needs a loop."""
    checks = {}
    for block in fn.blocks:
        needing = (to for to in block.successors if SCC in dict(fn.blocks[to].live_ins))
        reader, live_into = None, next(needing, None)
        for code in reversed(block.instructions):
            if any(divergent_operands(fn, part) for part in code.parts):
                if code.members:
                    cause = "a waterfall loop cannot go inside a bundle; take the bundle apart"
                    raise MirError(fn.source, code.line, cause)
                checks[code.id] = SccChecked(code.id, reader, live_into)
            if code.reads(SCC) and not code.opcode.is_debug:
                reader, live_into = code, None
            elif code.writes(SCC):
                reader, live_into = None, None
    return checks


def _surround(
    editor: Editor, entry: Entry, check: SccChecked, keep: KeepScc, assemble: Assembler
) -> set[int]:
    """Lay the loop out in a straight line. Gives the instructions that are to begin blocks."""
    code, wave = entry.code, editor.fn.gpu.wave_size
    positions = divergent_operands(editor.fn, code)
    editor.trace += [LoopNeeded(code, positions), check]
    mask = "sreg_64_xexec" if wave == 64 else "sreg_32_xm0_xexec"

    # An input that died here is now read again on the next trip.
    operands = [
        each if isinstance(each, str) else each.with_flags(drop=KILL) for each in code.operands
    ]
    before: list[Instruction] = []
    header: list[Instruction] = []
    for at in positions:
        operand = operands[at]
        assert isinstance(operand, RegOperand)
        vector = assemble.names[f"vector{at}"] = _in_vgprs(editor, operand, before)
        header += assemble(_match_first_lane(at, vector.width, mask, bool(header)), wave)
        operands[at] = RegOperand(assemble.names[f"scalar{at}"])
    header += assemble(f"%waiting:{mask} = S_AND_SAVEEXEC_B{wave} %same", wave)

    before += assemble(f"%all:{mask} = S_MOV_B{wave} {{exec}}", wave)
    after = assemble("{exec} = S_MOV_B{bits} %all", wave)
    if check.is_live and (keep.save or keep.restore):
        assemble.names["saved"] = editor.create_register(reg_class("sreg_32"))
        before, restore = assemble(keep.save) + before, assemble(keep.restore)
        after = restore + after if keep.before_exec else after + restore
    switch_off = assemble("{exec} = S_XOR_B{bits}_term {exec}, %waiting", wave)

    for each in before + header:
        editor.insert_before(entry, each)
    editor.replace(entry, code.with_operands(operands))
    for each in switch_off + after:
        entry = editor.insert_after(entry, each)
    return {header[0].id, code.id, after[0].id}


def _in_vgprs(editor: Editor, operand: RegOperand, before: list[Instruction]) -> VirtReg:
    """The operand as a whole virtual VGPR tuple. Adds a copy to `before` if it takes one."""
    fn, reg, bits = editor.fn, operand.reg, 16 * operand.lanes.bit_count()
    aligned = "_align2" if fn.gpu.unified_file else ""
    wanted = reg_class(f"vreg_{bits}{aligned}" if bits > 32 else "vgpr_32")
    if fn.kind_of(reg) != "vgpr":
        reason = "it may be in AGPRs"
    elif not isinstance(reg, VirtReg) or operand.sub or not operand.reads:
        reason = "it is not a whole virtual register with a value"
    elif fn.classes[reg] not in wanted.subclasses:
        reason = "its pairs may not be aligned"
    else:
        return reg
    copy = editor.create_register(wanted)
    editor.trace.append(CopiedToVgprs(operand, copy, reason))
    before.append(editor.build("COPY", [RegOperand(copy, DEF), operand]))
    return copy


def _match_first_lane(at: int, width: int, mask: str, narrows: bool) -> str:
    """MIR that reads the first lane's value, and leaves the lanes that share it in `%same`."""
    scalar, vector = f"%scalar{at}", f"%vector{at}"
    lines = []
    for first in range(0, width, 2):
        if width == 1:
            lines.append(f"{scalar}:sreg_32_xm0 = V_READFIRSTLANE_B32 {vector}")
            compare = f"V_CMP_EQ_U32_e64 {scalar}, {vector}"
        else:
            for dword in (first, first + 1):
                undef = "undef " if dword == 0 else ""
                target = f"{undef}{scalar}.sub{dword}:sgpr_{32 * width}"
                lines.append(f"{target} = V_READFIRSTLANE_B32 {vector}.sub{dword}")
            pair = f".sub{first}_sub{first + 1}" if width > 2 else ""
            compare = f"V_CMP_EQ_U64_e64 {scalar}{pair}, {vector}{pair}"
        if narrows or first:
            lines.append(f"%equal{at}_{first}:{mask} = {compare}")
            lines.append(f"%same = S_AND_B{{bits}} %same, %equal{at}_{first}")
        else:
            lines.append(f"%same:{mask} = {compare}")
    return "\n".join(lines)


def _back_edges(fn: Function, loops: dict[int, Assembler]) -> list[Event]:
    """End each loop's body with a branch that repeats while any lane is waiting."""
    events: list[Event] = []
    for body in fn.blocks:
        if body.instructions and (assemble := loops.get(body.instructions[0].id)):
            header, even = body.index - 1, CERTAIN // 2
            (branch,) = assemble(f"S_CBRANCH_EXECNZ %bb.{header}")
            events += [
                Inserted(branch, body.index, body.instructions[-1].id),
                SuccessorsSet(body.index, ((header, even), (body.index + 1, even))),
                LoopBuilt(body.instructions[0].id, header),
            ]
    return events
