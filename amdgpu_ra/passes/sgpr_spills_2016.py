"""SGPR spills as LLVM lowered them in 2016, after a single allocation run.

A slot's place in the frame decided its lanes, and a carrier had to be a VGPR that the whole
function left unused. With none left, each dword was copied into every active lane of a temporary
VGPR and stored; a reload loaded it and read lane 0. That is wrong whenever lane 0 is inactive, as
vector stores and loads skip inactive lanes. `sgpr_scratch` is the way that works.
"""

from dataclasses import dataclass

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.instruction import DEF, IMPLICIT, KILL, UNDEF, Instruction, Operand, RegOperand
from amdgpu_ra.ir.reserved import callee_saved
from amdgpu_ra.passes.borrowing import Lender, SgprSpill, replace_with, sgpr_spills, vgpr_access
from amdgpu_ra.passes.physical import registers_in, units_lost_to_calls, units_named
from amdgpu_ra.passes.sgpr_lanes import LANE_READ, LANE_WRITE, add_live_ins, lane_reads, lane_writes
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.remat import debug_location
from amdgpu_ra.target.occupancy import round_up
from amdgpu_ra.target.registers import PhysReg, register, units_of
from amdgpu_ra.trace import Event, FieldSet, PassStarted

LANES = 64
"""A constant: there was no wave32."""


@dataclass(frozen=True, slots=True)
class CarrierSought(Event):
    """Bytes 256 * `number` onward of the frame got an unused VGPR, or None if there was none."""

    number: int
    carrier: PhysReg | None


@dataclass(frozen=True, slots=True)
class DwordPlaced(Event):
    """One dword of a slot got the lane that its offset gives, or scratch if `carrier` is None."""

    slot: int
    dword: int
    offset: int
    carrier: PhysReg | None
    lane: int


@dataclass(frozen=True, slots=True)
class SpillExpanded(Event):
    """A store or reload of SGPRs became instructions for each of its dwords."""

    slot: int
    register: PhysReg
    is_store: bool
    temporary: PhysReg | None
    """The VGPR through which the dwords with no carrier go."""
    wait_states: int
    instructions: tuple[int, ...]


def lane_of(offset: int) -> tuple[int, int]:
    """The number of the carrier, and the lane in it, for the dword at this offset in the frame."""
    return divmod(offset // 4, LANES)


def wait_states(generation: int) -> int:
    """Cycles between a vector instruction's write to an SGPR and any read of it.

    On SI (6) the reader at risk is a scalar load, and from VI (8) on a vector memory access.
    """
    return {6: 4, 7: 0}.get(generation, 5)


def lower_sgpr_spills(editor: Editor, max_carriers: int | None = None) -> None:
    fn = editor.fn
    if fn.gpu.wave_size != LANES:
        raise Error(
            f"the 2016 scheme counts on 64 lanes, and {fn.name} has {fn.gpu.wave_size}. "
            'Load it for gfx906, or with mattr="+wavefrontsize64".'
        )
    spills = sgpr_spills(editor)
    if not spills:
        return
    editor.trace.append(PassStarted("sgpr-spills-2016"))
    lowering = _Lowering(editor, max_carriers)
    for spill in spills:
        lowering.expand(spill)
    emptied = {str(each.slot) for each in spills}
    editor.apply(FieldSet(None, "stack", [each for each in fn.stack if each["id"] not in emptied]))


class _Lowering:
    def __init__(self, editor: Editor, max_carriers: int | None) -> None:
        self._editor, self._lender = editor, Lender(editor)
        taken = units_named(editor) | units_lost_to_calls(editor) | callee_saved(editor.fn)
        self._unused = registers_in(self._lender.usable & ~taken, "vgpr")[:max_carriers]
        self._carriers: dict[int, PhysReg | None] = {}
        self._places: dict[tuple[int, int], DwordPlaced] = {}
        self._scratch: dict[DwordPlaced, int] = {}
        self._offsets, end = {}, 0
        for each in editor.fn.stack:
            start = self._offsets[int(each["id"])] = round_up(end, int(each.get("alignment", 1)))
            end = start + int(each.get("size", 0))

    def _place(self, slot: int, dword: int) -> DwordPlaced:
        if (slot, dword) not in self._places:
            offset = self._offsets[slot] + 4 * dword
            number, lane = lane_of(offset)
            self._places[slot, dword] = DwordPlaced(
                slot, dword, offset, self._carrier(number), lane
            )
            self._editor.trace.append(self._places[slot, dword])
        return self._places[slot, dword]

    def _carrier(self, number: int) -> PhysReg | None:
        if number not in self._carriers:
            carrier = self._carriers[number] = self._unused.pop(0) if self._unused else None
            self._editor.trace.append(CarrierSought(number, carrier))
            if carrier:
                for block in self._editor.fn.blocks:
                    add_live_ins(self._editor, block.index, [carrier])
        return self._carriers[number]

    def expand(self, spill: SgprSpill) -> None:
        editor, location = self._editor, debug_location(spill.entry)
        places = [self._place(spill.slot, dword) for dword in range(spill.register.width)]
        busy = spill.busy | units_of(self._carriers.values())
        temporary = self._lender.vgpr(busy)
        # Without a carrier, a reload reads lane 0 of the temporary.
        lanes = tuple(
            (each.carrier, each.lane) if each.carrier else (temporary, 0) for each in places
        )
        if spill.is_store:
            dies = spill.entry.code.regs[0].flags & (KILL | UNDEF)
            moves = lane_writes(spill.register, dies, lanes)
        else:
            moves = lane_reads(spill.register, lanes)
        code = [
            instruction
            for place, operands in zip(places, moves, strict=True)
            for instruction in self._move(spill, place, operands, temporary)
        ]
        needed = any(each.carrier is None for each in places)
        if needed and temporary.mask & busy:
            slot = self._lender.emergency_slot
            code.insert(0, vgpr_access(editor, temporary, slot, True, location))
            code.append(vgpr_access(editor, temporary, slot, False, location))
        waits = 0 if spill.is_store else wait_states(editor.fn.gpu.generation)
        if waits:
            code.append(editor.build("S_NOP", [str(waits - 1)], location))
        ids = tuple(each.id for each in code)
        used = temporary if needed else None
        editor.trace.append(
            SpillExpanded(spill.slot, spill.register, spill.is_store, used, waits, ids)
        )
        replace_with(editor, spill.entry, code)

    def _move(
        self, spill: SgprSpill, place: DwordPlaced, operands: list[Operand], temporary: PhysReg
    ) -> list[Instruction]:
        """The code for one dword, given the operands of its lane instruction."""
        editor, location = self._editor, debug_location(spill.entry)
        name = LANE_WRITE if spill.is_store else LANE_READ
        if place.carrier:
            return [editor.build(name, operands, location)]
        if place not in self._scratch:
            self._scratch[place] = editor.create_slot(4, for_sgprs=False)
        access = vgpr_access(editor, temporary, self._scratch[place], spill.is_store, location)
        if not spill.is_store:
            return [access, editor.build(name, operands, location)]
        _, source, _, _, *whole_tuple = operands
        copy = [RegOperand(temporary, DEF), source, RegOperand(register("exec"), IMPLICIT)]
        return [editor.build("V_MOV_B32_e32", [*copy, *whole_tuple], location), access]
