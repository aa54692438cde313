"""Loads and stores. Each family of opcodes has its own way to an address."""

import re
from functools import partial

import numpy as np

from amdgpu_ra.ir.instruction import Instruction, Operand, RegOperand
from amdgpu_ra.verify.simulator.memory import Space, check_bounds
from amdgpu_ra.verify.simulator.moves import write_rows
from amdgpu_ra.verify.simulator.values import DWORD, LOW, Array, Fault
from amdgpu_ra.verify.simulator.wave import Action, Wave

_SIZE = r"(?P<size>DWORD(?:X\d+)?|[US]?BYTE|[US]?SHORT|[BUI]\d+)"
_VECTOR = re.compile(
    rf"(?P<family>GLOBAL|FLAT|SCRATCH|BUFFER|DS)_(?P<verb>LOAD|STORE|READ|WRITE)_{_SIZE}"
    r"(?:_(?P<form>SADDR|SVS|ST|OFFSET|OFFEN|IDXEN|BOTHEN|gfx9))?(?:_exact)?"
)
_PAIR = re.compile(r"DS_(READ|WRITE)2(ST64)?_B(32|64)(?:_gfx9)?")
_SCALAR = re.compile(rf"S_(BUFFER_)?LOAD_{_SIZE}_(IMM|SGPR|SGPR_IMM)(?:_ec)?")
_STACK_OBJECT = re.compile(r"(%stack\.\d+)[\w.]*(?: \+ (\d+))?")


def find(name: str) -> Action | None:
    if match := _VECTOR.fullmatch(name):
        is_store = match["verb"] in ("STORE", "WRITE")
        return partial(_access, match["family"], match["form"] or "", match["size"], is_store)
    if match := _PAIR.fullmatch(name):
        return partial(_access_pair, match[1] == "WRITE", 64 if match[2] else 1, int(match[3]) // 8)
    if (match := _SCALAR.fullmatch(name)) and match["size"].startswith("DWORD"):
        return partial(_load_scalar, bool(match[1]), _bytes(match["size"]), match[3])
    return None


def _bytes(size: str) -> int:
    if size.startswith("DWORD"):
        return 4 * int(size[6:] or 1)
    return 1 if "BYTE" in size else 2 if "SHORT" in size else int(size[1:]) // 8


def _numbers(wave: Wave, operand: Operand) -> Array:
    """Part of an address, for each active lane."""
    if isinstance(operand, str) and not operand.startswith("%"):
        wave.known(operand)
        return np.full(wave.active.sum(), int(operand), np.int64)
    rows = wave.known_lanes(operand, wave.active, "the address").view(np.int64)
    return rows[:, 0] | rows[:, 1] << 32 if rows.shape[1] > 1 else rows[:, 0]


def _sum(wave: Wave, operands: list[Operand]) -> Array:
    return sum((_numbers(wave, each) for each in operands[1:]), _numbers(wave, operands[0]))


def _access(
    family: str, form: str, size_name: str, is_store: bool, wave: Wave, code: Instruction
) -> None:
    operands, size = list(code.operands), _bytes(size_name)
    data = operands.pop(1 if is_store and family in ("GLOBAL", "FLAT", "DS") else 0)
    space: Space
    if family == "DS":
        space, places = wave.lds, _sum(wave, operands[:2]) & DWORD
    elif family == "SCRATCH":
        parts = operands[: {"ST": 1, "SVS": 3}.get(form, 2)]
        space, places = wave.scratch, _in_scratch(wave, code, parts, size)
    elif family == "BUFFER":
        space, places = _in_buffer(wave, code, form, operands, size)
    else:
        space, places = wave.memory, _sum(wave, operands[: 3 if form else 2])
    if is_store:
        wave.store(space, wave.active, places, size, _stored(wave, data, space, size))
        return
    rows = space.load(places, size)
    if size_name[0] in "SI":
        sign = np.uint64(1 << 8 * size - 1)
        rows = rows & ~LOW | (rows ^ sign) - sign & LOW
    write_rows(wave, code.regs[0], rows, wave.active)


def _stored(wave: Wave, data: Operand, space: Space, size: int) -> Array:
    """Scratch is where registers are spilled, undefined lanes and all."""
    rows: Array = np.array(wave.vector(data)).T[wave.active]
    stored_bits = np.uint64((1 << 8 * min(size, 4)) - 1 << 32)
    if space is not wave.scratch and (rows & stored_bits).any():
        wave.known_lanes(data, wave.active, "the stored value")
    return rows


def _in_scratch(wave: Wave, code: Instruction, parts: list[Operand], size: int) -> Array:
    within = next((each for each in map(str, parts) if each.startswith("%stack.")), None)
    pointers = [wave.fn.info_register(key) for key in ("stackPtrOffsetReg", "frameOffsetReg")]
    parts = [each for each in parts if isinstance(each, str) or each.reg not in pointers]
    named = _STACK_OBJECT.search(code.tail)
    if named and not within and all(isinstance(each, str) for each in parts):
        # The offset is into someone else's frame layout. The memory operand says what it means.
        within, parts = named[1], [named[1], named[2] or "0"]
    offsets = _sum(wave, parts) & DWORD
    return wave.scratch.locate(wave.active, offsets, size, within)


def _in_buffer(
    wave: Wave, code: Instruction, form: str, operands: list[Operand], size: int
) -> tuple[Space, Array]:
    """A descriptor holds a base, a stride and a length. One in VGPRs gives each lane its own."""
    vector = [] if form == "OFFSET" else [operands.pop(0)]
    descriptor, *offsets = operands[:3]
    if _is_scratch(wave, code, descriptor):
        return wave.scratch, _in_scratch(wave, code, [*vector, *offsets], size)
    words = wave.known_lanes(descriptor, wave.active, "the descriptor").view(np.int64).T
    base, stride = words[0] | (words[1] & 0xFFFF) << 32, words[1] >> 16 & 0x3FFF
    offset = _numbers(wave, offsets[1])
    if vector:
        own = wave.known_lanes(vector[0], wave.active, "the address").view(np.int64).T
        offset = offset + (own[0] * stride if form != "OFFEN" else 0)
        offset = offset + (own[-1] if form != "IDXEN" else 0)
    lengths = words[2] * np.maximum(stride, 1)
    for length in set(lengths.tolist()):
        check_bounds(offset[lengths == length], size, length, "the descriptor's buffer")
    return wave.memory, base + _numbers(wave, offsets[0]) + offset


def _is_scratch(wave: Wave, code: Instruction, descriptor: Operand) -> bool:
    if "%stack." in code.tail or any(str(each).startswith("%stack.") for each in code.operands):
        return True
    own = wave.fn.info.get("scratchRSrcReg")
    return "addrspace 5" in code.tail or (
        isinstance(descriptor, RegOperand) and str(descriptor.reg) == own
    )


def _access_pair(is_store: bool, stride: int, size: int, wave: Wave, code: Instruction) -> None:
    """Two LDS accesses from one address, at offsets that count in elements."""
    address = _numbers(wave, code.operands[0 if is_store else 1])
    offsets = code.operands[3:5] if is_store else code.operands[2:4]
    places = [address + wave.known(each) * stride * size & DWORD for each in offsets]
    if is_store:
        for each, data in zip(places, code.operands[1:3], strict=True):
            wave.store(wave.lds, wave.active, each, size, _stored(wave, data, wave.lds, size))
    else:
        rows = np.hstack([wave.lds.load(each, size) for each in places])
        write_rows(wave, code.regs[0], rows, wave.active)


def _load_scalar(is_buffer: bool, size: int, form: str, wave: Wave, code: Instruction) -> None:
    target, base, *offsets = code.operands[: 4 if form == "SGPR_IMM" else 3]
    address = wave.known(base) % (1 << 48 if is_buffer else 1 << 64)
    for each in offsets:
        address += wave.known(each, 2)
    address %= 1 << 64
    if address >> 63:
        raise Fault(f"out of bounds: address {address:#x} is in no buffer")
    wave.write(target, wave.memory.load(np.array([address], np.int64), size)[0].tolist())
