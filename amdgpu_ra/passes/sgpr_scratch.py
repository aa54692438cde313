"""Spills SGPRs to scratch, when they got no lanes of a carrier.

Only vector instructions reach scratch, and they skip the lanes that EXEC has switched off. So the
SGPRs go through the first lanes of a borrowed VGPR, with EXEC set to just those lanes:

    s_mov_b64 s[6:7], exec
    s_mov_b64 exec, 3           a lane for each dword
    store v1 -> emergency slot  even a dead VGPR may hold values in lanes that were inactive
    v_writelane v1, s4, 0       a reload loads v1 here, and then reads its lanes
    v_writelane v1, s5, 1
    store v1 -> slot
    load v1 <- emergency slot
    s_mov_b64 exec, s[6:7]

With nowhere to keep EXEC, each access is made twice, with EXEC inverted in between.
"""

from dataclasses import dataclass
from enum import Enum

from amdgpu_ra.errors import OutOfRegistersError
from amdgpu_ra.ir.instruction import DEAD, DEF, IMPLICIT, KILL, Instruction, Operand, RegOperand
from amdgpu_ra.passes.borrowing import Lender, SgprSpill, replace_with, sgpr_spills, vgpr_access
from amdgpu_ra.passes.physical import registers_in
from amdgpu_ra.passes.sgpr_lanes import (
    LANE_READ,
    LANE_WRITE,
    lane_reads,
    lane_writes,
    reserved_for_exec,
)
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.remat import debug_location
from amdgpu_ra.target.registers import PhysReg, register
from amdgpu_ra.trace import Event, FieldSet, PassStarted

_SCC = register("scc")


class ExecKept(Enum):
    """How EXEC gets its value back. The first that is possible is used."""

    SPARE = "is copied to scalar registers that are dead here"
    RESERVED = "is copied to the SGPRs reserved for that, since no others are dead here"
    INVERTED = "is inverted and inverted back, since no SGPRs can hold it"


@dataclass(frozen=True, slots=True)
class SentThroughScratch(Event):
    """A store or reload of SGPRs became a trip to scratch through a borrowed VGPR."""

    slot: int
    register: PhysReg
    is_store: bool
    borrowed: PhysReg
    borrowed_is_live: bool
    """No VGPR was dead here."""
    emergency_slot: int
    exec_kept: ExecKept
    exec_copy: PhysReg | None
    scc_is_live: bool
    scc_copy: PhysReg | None
    """Where a live SCC waits if EXEC is inverted. Copying EXEC leaves SCC alone."""
    instructions: tuple[int, ...]


def spill_sgprs_to_scratch(editor: Editor) -> None:
    spills = sgpr_spills(editor)
    if not spills:
        return
    editor.trace.append(PassStarted("sgpr-spills-to-scratch"))
    # Each dword has a lane to itself, so a slot needs one dword for each lane, whatever it holds.
    slots = {str(each.slot) for each in spills}
    in_scratch = {"size": "4", "alignment": "4", "stack-id": "default"}
    stack = [each | in_scratch if each["id"] in slots else each for each in editor.fn.stack]
    editor.apply(FieldSet(None, "stack", stack))
    lender, for_exec = Lender(editor), reserved_for_exec(editor.fn)
    for spill in spills:
        _Trip(editor, lender, spill, for_exec).expand()


class _Trip:
    """The instructions for one store or reload."""

    def __init__(
        self, editor: Editor, lender: Lender, spill: SgprSpill, reserved: PhysReg | None
    ) -> None:
        self._editor, self._spill, self._reserved = editor, spill, reserved
        self._location = debug_location(spill.entry)
        self._bits = editor.fn.gpu.wave_size
        self._exec = register("exec" if self._bits == 64 else "exec_lo")
        self._dead = lender.usable & ~spill.busy
        self._vgpr, self._emergency = lender.vgpr(spill.busy), lender.emergency_slot
        self._vgpr_is_live = bool(self._vgpr.mask & spill.busy)
        self._code: list[Instruction] = []

    def expand(self) -> None:
        spill = self._spill
        scc_is_live = bool(spill.busy & _SCC.mask)
        kept, exec_copy = self._place_for_exec()
        scc_copy = self._place_for_scc() if scc_is_live and not exec_copy else None
        if exec_copy:
            self._with_exec_copied(exec_copy)
        else:
            self._with_exec_inverted(scc_copy)
        event = SentThroughScratch(
            spill.slot,
            spill.register,
            spill.is_store,
            self._vgpr,
            self._vgpr_is_live,
            self._emergency,
            kept,
            exec_copy,
            scc_is_live,
            scc_copy,
            tuple(each.id for each in self._code),
        )
        self._editor.trace.append(event)
        replace_with(self._editor, spill.entry, self._code)

    def _place_for_exec(self) -> tuple[ExecKept, PhysReg | None]:
        if spare := self._spare(self._exec.width):
            return ExecKept.SPARE, spare
        if self._reserved and not self._reserved.mask & self._spill.busy:
            return ExecKept.RESERVED, self._reserved
        return ExecKept.INVERTED, None

    def _spare(self, width: int) -> PhysReg | None:
        specials = map(register, ("vcc",) if width == 2 else ("vcc_lo", "vcc_hi", "m0"))
        found = (*registers_in(self._dead, "sgpr", width), *specials)
        return next((each for each in found if not each.mask & self._spill.busy), None)

    def _place_for_scc(self) -> PhysReg:
        if spare := self._spare(1):
            return spare
        fn = self._editor.fn
        raise OutOfRegistersError(
            f"{fn.source}: {self._spill.register} cannot go to scratch in bb."
            f"{self._spill.entry.block} of {fn.name}: SCC, VCC, M0 and every SGPR are live there. "
            "Allow two more SGPRs, or another carrier."
        )

    def _with_exec_copied(self, copy: PhysReg) -> None:
        move, mask = f"S_MOV_B{self._bits}", RegOperand(self._exec, DEF)
        width = self._spill.register.width
        lanes = -1 if width == self._bits else (1 << width) - 1
        self._add(move, RegOperand(copy, DEF), RegOperand(self._exec))
        self._add(move, mask, str(lanes), *self._if_dead(DEF))
        self._access(self._emergency, is_store=True)
        self._transfer(twice=False)
        self._access(self._emergency, is_store=False)
        self._add(move, mask, RegOperand(copy, KILL), *self._if_dead(KILL))

    def _with_exec_inverted(self, scc_copy: PhysReg | None) -> None:
        if scc_copy:
            select = RegOperand(scc_copy, DEF), "1", "0", RegOperand(_SCC, IMPLICIT)
            self._add("S_CSELECT_B32", *select)
        if self._vgpr_is_live:
            self._access(self._emergency, is_store=True)
        self._invert(*self._if_dead(DEF))
        self._access(self._emergency, is_store=True)
        self._transfer(twice=True)
        self._access(self._emergency, is_store=False)
        self._invert(*self._if_dead(KILL))
        if self._vgpr_is_live:
            self._access(self._emergency, is_store=False)
        if scc_copy:
            compare = RegOperand(scc_copy, KILL), "0", RegOperand(_SCC, DEF | IMPLICIT)
            self._add("S_CMP_LG_U32", *compare)

    def _transfer(self, twice: bool) -> None:
        """Between the SGPRs and their slot. Lane instructions pay no heed to EXEC."""
        spill = self._spill
        lanes = tuple((self._vgpr, lane) for lane in range(spill.register.width))
        if spill.is_store:
            dies = spill.entry.code.regs[0].flags & KILL
            for operands in lane_writes(spill.register, dies, lanes):
                self._add(LANE_WRITE, *operands)
        self._access(spill.slot, spill.is_store)
        if twice:
            self._invert()
            self._access(spill.slot, spill.is_store)
            self._invert()
        if not spill.is_store:
            for operands in lane_reads(spill.register, lanes):
                self._add(LANE_READ, *operands)

    def _if_dead(self, flag: int) -> list[Operand]:
        """A dead VGPR is said to be live for the trip, or LLVM's verifier rejects its store."""
        return [] if self._vgpr_is_live else [RegOperand(self._vgpr, IMPLICIT | flag)]

    def _invert(self, *more: Operand) -> None:
        operands = RegOperand(self._exec, DEF), RegOperand(self._exec)
        self._add(f"S_NOT_B{self._bits}", *operands, RegOperand(_SCC, DEF | IMPLICIT | DEAD), *more)

    def _access(self, slot: int, is_store: bool) -> None:
        self._code.append(vgpr_access(self._editor, self._vgpr, slot, is_store, self._location))

    def _add(self, name: str, *operands: Operand) -> None:
        self._code.append(self._editor.build(name, operands, self._location))
