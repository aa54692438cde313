"""Spills SGPRs into the lanes of VGPRs.

An SGPR is one dword for the whole wave, and a VGPR has a dword for each lane, so one VGPR, the
*carrier*, holds 32 or 64 spilled SGPRs with no trip to memory. Lanes are handed out in the order
that slots are first met. Carriers are virtual, and get registers in a greedy run of their own.
"""

from dataclasses import dataclass

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import (
    DEF,
    IMPLICIT,
    KILL,
    TIED,
    UNDEF,
    Operand,
    Register,
    RegOperand,
    VirtReg,
)
from amdgpu_ra.ir.reserved import PURPOSES, allocatable, callee_saved
from amdgpu_ra.passes.physical import registers_in, units_lost_to_calls, units_named
from amdgpu_ra.passes.resources.layout import asks_for_frame_pointer
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.remat import debug_location
from amdgpu_ra.regalloc.spill.code import access, slot_access
from amdgpu_ra.target.classes import reg_class
from amdgpu_ra.target.occupancy import divide_up
from amdgpu_ra.target.registers import PhysReg, file_mask, register, units_of
from amdgpu_ra.trace import Event, FieldSet, LiveInsSet, PassStarted

LANE_WRITE, LANE_READ = "SI_SPILL_S32_TO_VGPR", "SI_RESTORE_S32_FROM_VGPR"
POOL_SIZE = 10
"""The most VGPRs that carriers may take. Any more carriers are themselves spilled."""

Lane = tuple[Register, int]


@dataclass(frozen=True, slots=True)
class LanesGiven(Event):
    """A slot got a lane for each of its dwords. With no lanes, it has to go to scratch."""

    slot: int
    lanes: tuple[Lane, ...]
    callee_saved: bool
    """It keeps a register for the caller, and its carrier is physical from the start."""


@dataclass(frozen=True, slots=True)
class SpillLowered(Event):
    """A store or reload of SGPRs became one lane instruction for each dword."""

    slot: int
    register: PhysReg
    is_store: bool
    instructions: tuple[int, ...]


def lower_sgpr_spills(editor: Editor, max_carriers: int | None = None) -> int:
    """Gives the units that the carriers may be allocated from."""
    editor.apply(FieldSet("frameInfo", "isCalleeSavedInfoValid", "true"))
    saved = _save_callee_saved(editor)
    if not saved and not any(each.get("stack-id") == "sgpr-spill" for each in editor.fn.stack):
        if editor.fn.stack:
            editor.set_info("sgprForEXECCopy", "")
        return 0
    if not saved:
        editor.trace.append(PassStarted("si-lower-sgpr-spills"))
    lowering = _Lowering(editor, saved, max_carriers)
    for entry in list(editor.slots):
        if entry.instruction and entry.code.has("salu") and (found := slot_access(entry.code)):
            lowering.lower(entry, *found)
    return lowering.finish()


def _save_callee_saved(editor: Editor) -> set[int]:
    """Spill the caller's SGPRs that this function overwrites. Gives their slots."""
    fn = editor.fn
    if not (protected := callee_saved(fn)) or "naked" in fn.attributes:
        return set()
    written = (units_named(editor, written_only=True) | units_lost_to_calls(editor)) & protected
    return_address = register("sgpr30_sgpr31").mask
    if written & return_address or fn.frame_flag("hasCalls"):
        written |= return_address & protected
    # The prologue sees to the stack pointer, and to the frame pointer if there is one.
    has_pointer = fn.frame_flag("hasCalls") or asks_for_frame_pointer(fn)
    managed = register("sgpr32_sgpr33" if has_pointer else "sgpr32").mask
    regs = registers_in(written & ~managed, "sgpr")
    if not regs:
        return set()
    editor.trace.append(PassStarted("si-lower-sgpr-spills"))
    slots = {reg: editor.create_slot(4, for_sgprs=True) for reg in regs}
    dword, first = reg_class("sreg_32"), editor.slots.following(editor.slots.starts[0])
    arguments = fn.argument_units
    for reg, slot in slots.items():
        store = access(editor, reg, dword, slot, True, debug_location(first))
        dying = RegOperand(reg, 0 if reg.mask & arguments else KILL)
        editor.insert_before(first, store.with_operands([dying, *store.operands[1:]]))
    add_live_ins(editor, 0, regs)
    for block in fn.blocks:
        last = editor.slots.preceding(editor.slots.starts[block.index + 1])
        if last.instruction and last.code.has("return"):
            branch = editor.slots.first_terminator(block.index)
            for reg, slot in reversed(slots.items()):
                editor.insert_before(
                    branch, access(editor, reg, dword, slot, False, debug_location(branch))
                )
    return set(slots.values())


def add_live_ins(editor: Editor, block: int, regs: list[PhysReg]) -> None:
    live = dict(editor.fn.blocks[block].live_ins) | dict.fromkeys(regs)
    editor.apply(LiveInsSet(block, tuple(sorted(live.items(), key=lambda item: item[0].rank))))


def reserved_for_exec(fn: Function) -> PhysReg | None:
    """None if unusable: LLVM takes the top of the budget even when the descriptor is there too."""
    copy = fn.info_register("sgprForEXECCopy")
    others = (fn.info_register(key) for key in PURPOSES if key != "sgprForEXECCopy")
    return None if copy and any(each.mask & copy.mask for each in others if each) else copy


class _Lowering:
    def __init__(self, editor: Editor, saved: set[int], max_carriers: int | None) -> None:
        self._editor, self._saved = editor, saved
        self._sizes = {int(each["id"]): int(each.get("size", 0)) // 4 for each in editor.fn.stack}
        self._lanes: dict[int, tuple[Lane, ...]] = {}
        self._handed_out: dict[bool, list[Lane]] = {True: [], False: []}
        self._first_use: dict[VirtReg, Entry] = {}
        self._spare = registers_in(allocatable(editor.fn) & ~units_named(editor), "vgpr")
        self._max_carriers = max_carriers
        self._lower_exec_copy = self._unused_below(editor.fn.info_register("sgprForEXECCopy"))

    def _unused_below(self, old: PhysReg | None) -> PhysReg | None:
        editor = self._editor
        free = allocatable(editor.fn) & ~units_named(editor) & ~units_lost_to_calls(editor)
        found = registers_in(free, "sgpr", old.width) if old else []
        return found[0] if old and found and found[0].index < old.index else None

    def lanes_for(self, slot: int) -> tuple[Lane, ...]:
        """The next free lanes, running on into a new carrier when one is full."""
        physical, wave_size = slot in self._saved, self._editor.fn.gpu.wave_size
        handed_out = self._handed_out[physical]
        first, stop = len(handed_out), len(handed_out) + self._sizes[slot]
        have, carriers = divide_up(first, wave_size), divide_up(stop, wave_size)
        if not self._has_room(physical, carriers, have):
            return ()
        for number in range(first, stop):
            lane = number % wave_size
            carrier = handed_out[-1][0] if lane else self._new_carrier(physical)
            handed_out.append((carrier, lane))
        return tuple(handed_out[first:])

    def _has_room(self, physical: bool, carriers: int, have: int) -> bool:
        if physical:
            return carriers == have or bool(self._safe_from_calls())
        capped = self._max_carriers is not None and carriers > self._max_carriers
        # Spilling a carrier means saving EXEC, and LLVM would do so over the scratch descriptor.
        if carriers > POOL_SIZE:
            capped |= not (self._lower_exec_copy or reserved_for_exec(self._editor.fn))
        return not capped and min(carriers, POOL_SIZE) <= len(self._spare)

    def _safe_from_calls(self) -> list[PhysReg]:
        lost = units_lost_to_calls(self._editor)
        return [each for each in self._spare if not each.mask & lost]

    def _new_carrier(self, physical: bool) -> Register:
        editor = self._editor
        if not physical:
            return editor.create_register(reg_class("vgpr_32"), whole_wave=True)
        carrier = self._safe_from_calls()[-1]
        self._spare.remove(carrier)
        for key in ("spillPhysVGPRs", "wwmReservedRegs"):
            editor.set_info(key, [*(editor.fn.info.get(key) or ()), str(carrier)])
        for block in editor.fn.blocks:
            add_live_ins(editor, block.index, [carrier])
        return carrier

    def lower(self, entry: Entry, slot: int, is_store: bool) -> None:
        editor, operand = self._editor, entry.code.regs[0]
        if operand.flags & UNDEF:
            editor.remove(entry)
            return
        if slot not in self._lanes:
            self._lanes[slot] = self.lanes_for(slot)
            editor.trace.append(LanesGiven(slot, self._lanes[slot], slot in self._saved))
        if not (lanes := self._lanes[slot]) or not isinstance(operand.reg, PhysReg):
            return
        if is_store:
            name, lists = LANE_WRITE, lane_writes(operand.reg, operand.flags & KILL, lanes)
        else:
            name, lists = LANE_READ, lane_reads(operand.reg, lanes)
        moves = [editor.build(name, operands, debug_location(entry)) for operands in lists]
        # The first write or the last read keeps the index of the instruction that it replaces.
        if is_store:
            editor.replace(entry, moves[0])
            entries = [entry]
            for move in moves[1:]:
                entries.append(editor.insert_after(entries[-1], move))
        else:
            entries = [*(editor.insert_before(entry, move) for move in moves[:-1]), entry]
            editor.replace(entry, moves[-1])
        editor.trace.append(
            SpillLowered(slot, operand.reg, is_store, tuple(e.code.id for e in entries))
        )
        for carrier, _ in lanes:
            if isinstance(carrier, VirtReg):
                self._note_use(carrier, entries[0])

    def _note_use(self, carrier: VirtReg, entry: Entry) -> None:
        """Keep track of a place that comes before every use of the carrier."""
        old = self._first_use.setdefault(carrier, entry)
        old_block = old.block if old.instruction else old.block - 1
        block = self._editor.cfg.common_dominator(old_block, entry.block)
        if block != old_block:
            self._first_use[carrier] = (
                entry if block == entry.block else self._editor.slots.first_terminator(block)
            )
        elif block == entry.block and entry.base < old.base:
            self._first_use[carrier] = entry

    def finish(self) -> int:
        editor = self._editor
        for carrier, entry in self._first_use.items():
            start = editor.build("IMPLICIT_DEF", [RegOperand(carrier, DEF)], debug_location(entry))
            editor.insert_before(entry, start)
            editor.refresh(carrier)
        in_lanes = {str(slot) for slot, lanes in self._lanes.items() if lanes}
        stack = [each for each in editor.fn.stack if each["id"] not in in_lanes]
        editor.apply(FieldSet(None, "stack", stack))
        self._move_exec_copy()
        pool = self._spare[::-1][: min(len(self._first_use), POOL_SIZE)]
        # No lane instruction can name an AGPR, but a piece of a carrier may wait in one.
        return units_of(pool) | file_mask("agpr", 256) if pool else 0

    def _move_exec_copy(self) -> None:
        """The SGPRs for saving EXEC sat at the top of the budget. Now it is known what is free."""
        editor = self._editor
        if not self._first_use:
            if all(self._lanes.values()):
                editor.set_info("sgprForEXECCopy", "")
        elif self._lower_exec_copy:
            editor.set_info("sgprForEXECCopy", str(self._lower_exec_copy))


def lane_writes(whole: PhysReg, kill: int, lanes: tuple[Lane, ...]) -> list[list[Operand]]:
    """Naming the tuple on the first and last write keeps it live, even if only part has a value."""
    moves: list[list[Operand]] = []
    for at, (dword, (carrier, lane)) in enumerate(zip(whole.dwords(), lanes, strict=False)):
        dies = kill if at == whole.width - 1 else 0
        moves.append(
            [
                RegOperand(carrier, DEF | TIED),
                RegOperand(dword, dies),
                str(lane),
                RegOperand(carrier, TIED),
            ]
        )
    if whole.width > 1:
        moves[0] += [RegOperand(whole, DEF | IMPLICIT), RegOperand(whole, IMPLICIT)]
        moves[-1].append(RegOperand(whole, IMPLICIT | kill))
    return moves


def lane_reads(whole: PhysReg, lanes: tuple[Lane, ...]) -> list[list[Operand]]:
    moves: list[list[Operand]] = [
        [RegOperand(dword, DEF), RegOperand(carrier), str(lane)]
        for dword, (carrier, lane) in zip(whole.dwords(), lanes, strict=False)
    ]
    if whole.width > 1:
        moves[0].append(RegOperand(whole, DEF | IMPLICIT))
    return moves
