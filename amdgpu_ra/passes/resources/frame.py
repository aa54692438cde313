"""What LLVM's frame lowering (prologepilog) will do, worked out on sets of registers alone."""

from collections.abc import Iterator
from itertools import islice

from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reserved import allocatable, callee_saved, top_registers
from amdgpu_ra.passes.physical import registers_in
from amdgpu_ra.passes.resources import layout
from amdgpu_ra.passes.resources.layout import StackObject
from amdgpu_ra.passes.resources.steps import Claimed, KeptInRegisters, MovedDown, Step
from amdgpu_ra.passes.resources.survey import FLAT_SCRATCH, Survey
from amdgpu_ra.target.budget import may_set_up_flat_scratch
from amdgpu_ra.target.occupancy import round_up
from amdgpu_ra.target.registers import (
    PhysReg,
    file_mask,
    find_register,
    numbered,
    register,
    units_of,
)

_VECTOR_FILES = file_mask("vgpr", 256) | file_mask("agpr", 256)


class Frame:
    """A function as it will be once it has its frame, prologue and epilogue."""

    def __init__(self, fn: Function, code: Survey) -> None:
        self._fn, self._code = fn, code
        self.named = code.named
        """The units that some instruction will name."""
        self.steps: list[Step] = []
        self.size = 0
        self.uses_flat_scratch = code.names_flat_scratch
        self._free = allocatable(fn) & ~code.lost_to_calls
        self._protected = callee_saved(fn)
        self._has_calls = fn.frame_flag("hasCalls")
        self._objects = layout.stack_objects(fn)
        self._saves: dict[int, StackObject] = {}
        self._spills = dict(code.spills)
        self._needs_frame_pointer = layout.asks_for_frame_pointer(fn)

    def lower(self) -> Frame:
        """The steps, in LLVM's order. Each sees the registers that the earlier ones took."""
        fn = self._fn
        whole_wave = self._move_whole_wave_registers_down()
        if not fn.is_entry:
            self._save_for_caller(whole_wave)
        if fn.gpu.has_agprs and (self._saves or fn.info.get("hasSpilledVGPRs") == "true"):
            self._move_slots_to_registers()
        saves, others = [*self._saves.values()], [*self._objects.values()]
        placed, self.size = layout.lay_out(fn, saves, others, self._code.argument_bytes)
        self.steps += placed
        if fn.is_entry:
            self._set_up_scratch()
        else:
            self._enter_and_return()
        if fn.gpu.has_agprs and not fn.gpu.unified_file:
            self._reach_agprs()
        return self

    def _unused(self, file: str, width: int = 1, avoid: int = 0) -> Iterator[PhysReg]:
        """Lowest first. A register that a call overwrites counts as used."""
        usable = self._free & ~self.named & ~avoid
        found = (numbered(file, index, width) for index in range(256 if usable else 0))
        return (reg for reg in found if reg and not reg.mask & ~usable)

    def _claim(self, reg: PhysReg | None, purpose: str) -> None:
        if reg and reg.mask & ~self.named:
            self.named |= reg.mask
            self.steps.append(Claimed(reg, purpose))

    def _move(self, what: str, old: PhysReg, new: PhysReg) -> None:
        if self.named & old.mask:
            self.named = self.named & ~old.mask | new.mask
        self._free &= ~new.mask
        self.steps.append(MovedDown(what, old, new))

    def _add_slot(self, to: dict[int, StackObject], what: str, size: int = 4) -> int:
        slot = max([-1, *self._objects, *self._saves]) + 1
        to[slot] = StackObject(what, size)
        return slot

    def _move_whole_wave_registers_down(self) -> list[PhysReg]:
        names = self._fn.info.get("wwmReservedRegs") or ()
        regs = [reg for name in names if (reg := find_register(str(name).removeprefix("$")))]
        movable = (each for each in regs if each.width == 1 and each.file == "vgpr")
        for old in sorted(movable, key=lambda reg: -reg.unit):
            new = next(self._unused("vgpr"), None)
            if new is None or new.unit >= old.unit:
                break
            self._move("a whole-wave register", old, new)
            regs[regs.index(old)] = new
        return regs

    def _save_for_caller(self, whole_wave: list[PhysReg]) -> None:
        code, fn = self._code, self._fn
        overwritten = code.written & self.named | code.lost_to_calls
        saved = overwritten & self._protected & _VECTOR_FILES & ~code.returned
        for reg in whole_wave:
            self._save_whole_wave(reg)
            saved &= ~reg.mask
        pointers = self._move_exec_copy()
        has_frame = bool(saved or self._objects or fn.fields.get("fixedStack"))
        if self._needs_frame_pointer or (self._has_calls and has_frame):
            self._needs_frame_pointer = True
            pointers += self._copy_away("the caller's frame pointer")
        if layout.is_realigned(fn):
            self._claim(register("sgpr34"), "the base pointer")
            pointers += self._copy_away("the caller's base pointer")
        if pointers:
            self._keep_in_lanes(pointers)
        regs = [*registers_in(saved, "vgpr"), *registers_in(saved, "agpr")]
        slots = {self._add_slot(self._saves, f"the caller's {reg.short}"): [reg] for reg in regs}
        self._spills = slots | self._spills

    def _save_whole_wave(self, reg: PhysReg) -> None:
        """The caller may have values in the inactive lanes of any VGPR."""
        self._claim(reg, "whole-wave values")
        self._add_slot(self._objects, f"the caller's lanes of {reg.short}", 4 * reg.width)

    def _move_exec_copy(self) -> list[str]:
        """If it cannot move, the caller's value in it needs a place."""
        old = self._fn.info_register("sgprForEXECCopy")
        if old is None or not (self._code.spills_whole_wave or old.mask & self.named):
            return []
        self._claim(old, "saving EXEC around spills of carriers")
        if new := next(self._unused("sgpr", old.width, self._protected), None):
            self._move("the copy of EXEC", old, new)
            return []
        return [f"the caller's {old.short}"]

    def _copy_away(self, what: str) -> list[str]:
        """Copy it to an unused SGPR, or else give it back."""
        spare = next(self._unused("sgpr", avoid=self._protected), None)
        self._claim(spare, what)
        return [] if spare else [what]

    def _keep_in_lanes(self, values: list[str]) -> None:
        if carrier := next(self._unused("vgpr"), None):
            self._claim(carrier, " and ".join(values))
            self._save_whole_wave(carrier)
        else:
            for what in values:
                self._add_slot(self._objects, what)
            busy = self._protected | units_of(reg for reg, _ in self._fn.blocks[0].live_ins)
            dead = registers_in(allocatable(self._fn) & ~busy, "vgpr")
            self._claim(dead[0] if dead else None, f"storing {values[0]}")

    def _move_slots_to_registers(self) -> None:
        """A slot of VGPRs takes unused AGPRs, and a slot of AGPRs takes unused VGPRs."""
        for slot, spilled in list(self._spills.items()):
            home = self._saves if slot in self._saves else self._objects
            if slot not in home:
                continue
            file = "vgpr" if spilled[0].file == "agpr" else "agpr"
            dwords = home[slot].size // 4
            unused = self._unused(file, avoid=self._protected)
            regs = tuple(islice(unused, dwords))
            reached = max(each.width for each in spilled)
            for dword, reg in zip(reversed(range(dwords)), regs, strict=False):
                self._free &= ~reg.mask
                self.named |= reg.mask if dword < reached else 0
            if regs:
                self.steps.append(KeptInRegisters(home[slot].what, regs, len(regs) == dwords))
            if len(regs) == dwords:
                del home[slot], self._spills[slot]

    def _input(self, name: str) -> PhysReg | None:
        place = (self._fn.info.get("argumentInfo") or {}).get(name) or {}
        return find_register(place.get("reg", "").removeprefix("$"))

    def _set_up_scratch(self) -> None:
        """A kernel's prologue points the descriptor, or flat scratch, at this wave's share."""
        fn, gpu = self._fn, self._fn.gpu
        descriptor = None if gpu.flat_scratch else fn.info_register("scratchRSrcReg")
        if descriptor and (self._objects or self.named & descriptor.mask):
            self._claim_descriptor(self._move_descriptor_down(descriptor))
        if self._has_calls or layout.has_dynamic_stack(fn):
            self._claim(fn.info_register("stackPtrOffsetReg"), "the stack pointer")
        if self._needs_frame_pointer:
            self._claim(fn.info_register("frameOffsetReg"), "the frame pointer")
        if self._code.spills_whole_wave:
            self._claim(
                fn.info_register("sgprForEXECCopy"), "saving EXEC around spills of carriers"
            )
        offered = may_set_up_flat_scratch(gpu, fn.attributes, fn.convention, fn.system)
        reaches = self._has_calls or self.named & FLAT_SCRATCH.mask
        if offered and (reaches or (self._objects and gpu.flat_scratch)):
            self.uses_flat_scratch = True
            self._claim(self._input("flatScratchInit"), "setting up flat scratch")
            self._claim(self._input("privateSegmentWaveByteOffset"), "the wave's scratch offset")

    def _claim_descriptor(self, descriptor: PhysReg) -> None:
        offset = self._input("privateSegmentWaveByteOffset")
        self._claim(descriptor, "the scratch descriptor")
        self._claim(self._input("privateSegmentBuffer"), "the descriptor as it arrives")
        self._claim(offset, "the wave's scratch offset")
        if offset and offset.mask & descriptor.mask:
            inputs = file_mask("sgpr", self._fn.preloaded_sgprs)
            aside = next(self._unused("sgpr", avoid=inputs), None)
            self._claim(aside, "the wave's scratch offset, out of the descriptor's way")

    def _move_descriptor_down(self, old: PhysReg) -> PhysReg:
        if old is not top_registers(self._fn).get("scratchRSrcReg"):
            return old
        inputs = file_mask("sgpr", round_up(self._fn.preloaded_sgprs, 4))
        if new := next(self._unused("sgpr", 4, avoid=inputs), None):
            self._move("the scratch descriptor", old, new)
        return new or old

    def _enter_and_return(self) -> None:
        fn = self._fn
        self._claim(register("sgpr30_sgpr31"), "the return address")
        is_saving = bool(self._saves or self._spills) or len(self._objects) > len(fn.stack)
        uses_frame = is_saving or (self.size > 0 and self._code.names_stack_objects)
        if uses_frame or self._needs_frame_pointer:
            self._claim(register("sgpr32"), "the stack pointer")
        if self._needs_frame_pointer:
            self._claim(register("sgpr33"), "the frame pointer")

    def _reach_agprs(self) -> None:
        """On gfx908, an AGPR is written only from a VGPR, and reaches memory only through one."""
        fn = self._fn
        old = fn.info_register("vgprForAGPRCopy") or top_registers(fn).get("vgprForAGPRCopy")
        spilled = any(reg.file == "agpr" for regs in self._spills.values() for reg in regs)
        if old and (spilled or self._code.copies_through_vgpr):
            new = next(self._unused("vgpr"), old)
            self._claim(new if new.unit < old.unit else old, "reaching AGPRs")
