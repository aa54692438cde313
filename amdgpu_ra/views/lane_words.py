"""Words and numbers for the steps of a simulated wave."""

import struct
from collections.abc import Iterator, Sequence
from itertools import groupby

from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.target.registers import find_register
from amdgpu_ra.verify.simulator import Step, Store, Write
from amdgpu_ra.verify.simulator.wave import plain
from amdgpu_ra.views.words import listed

_LANE_READS = ("V_READLANE_B32", "SI_RESTORE_S32_FROM_VGPR")
_LANE_WRITES = ("V_WRITELANE_B32", "SI_SPILL_S32_TO_VGPR")
_SPECIALS = {"exec": "EXEC", "exec_lo": "EXEC", "vcc": "VCC", "vcc_lo": "VCC", "scc": "SCC"}


def short(name: str) -> str:
    """`v3` for `$vgpr3`. A virtual register keeps its name."""
    found = find_register(name[1:]) if name.startswith("$") else None
    return found.short if found else name


def label(name: str) -> str:
    return _SPECIALS.get(short(name), short(name))


def dword(bits: int | None) -> str:
    """A register has no type, so this guesses: a small integer, an everyday float, or else hex."""
    if bits is None:
        return "?"
    signed, real = struct.unpack("<if", struct.pack("<II", bits, bits))
    if abs(signed) < 1_000_000:
        return str(signed)
    return str(float(f"{real:.4g}")) if 1e-4 <= abs(real) < 1e6 else f"{bits:#x}"


def scalar(dwords: Sequence[int | None]) -> str:
    """A pair is most often a lane mask or an address, so it is one number in hex."""
    if len(dwords) == 2 and dwords[0] is not None and dwords[1] is not None:
        return f"{dwords[0] | dwords[1] << 32:#x}"
    return ", ".join(map(dword, dwords))


def lanes_in(mask: int) -> str:
    """Such as `lanes 0 to 3 and 8`."""
    numbers = [lane for lane in range(64) if mask >> lane & 1]
    parts: list[object] = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [lane for _, lane in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    if len(parts) > 4:
        return f"{len(numbers)} lanes ({', '.join(map(str, parts[:3]))}, …)"
    noun = "lanes" if len(numbers) > 1 else "lane"
    return f"{noun} {listed(parts)}" if numbers else "no lane"


def active(mask: int, size: int) -> str:
    return f"all {size} lanes active" if mask.bit_count() == size else f"{lanes_in(mask)} active"


def store_cells(stores: Sequence[Store]) -> list[str]:
    """Where one instruction's stores went, their offsets, their values and their lanes."""
    more = ", …" if len(stores) > 6 else ""
    offsets = ", ".join(str(each.offset) for each in stores[:6])
    values = ", ".join(" ".join(map(dword, each.values)) for each in stores[:6])
    places = listed(list(dict.fromkeys(each.place.strip("`") for each in stores)))
    lanes = lanes_in(sum({1 << each.lane for each in stores}))
    return [places, offsets + more, values + more, lanes]


def reloaded_slot(code: Instruction) -> str | None:
    if not code.opcode.name.endswith("_RESTORE"):
        return None
    return ".".join(str(code.operands[1]).split(".")[:2])


def lane_read(step: Step) -> int | None:
    """The lane that a step reads into an SGPR, unless an SGPR chooses it."""
    code = step.instruction
    if code.opcode.name == "V_READFIRSTLANE_B32":
        return (step.exec & -step.exec or 1).bit_length() - 1
    if code.opcode.name in _LANE_READS and str(code.operands[2]).isdecimal():
        return int(str(code.operands[2]))
    return None


def narrate(step: Step, following: Sequence[Step], cause: str) -> str:
    """What a step did. `following` has the next step if there is one; `cause` is the error's."""
    if step.kind == "error":
        return f"The run stops here: {cause}"
    if step.kind == "fault":
        return "XNACK: this load faults and does nothing. Its clause will run again from the top."
    said = " ".join(_effects(step)) or _without_effect(step, following)
    return f"Replayed. {said}" if step.kind == "replay" else said


def _effects(step: Step) -> Iterator[str]:
    for write in {each.register: each for each in step.writes}.values():
        yield _scalar_write(step, write) if write.lanes is None else _vector_write(step, write)
    if step.stores:
        places, _, _, lanes = store_cells(step.stores)
        yield f"The store writes to {places} from {lanes}."


def _vector_write(step: Step, write: Write) -> str:
    name, lanes = label(write.register), write.lanes or 0
    if step.instruction.opcode.name == "IMPLICIT_DEF":
        return f"{name} starts its life, with no value yet."
    if step.instruction.opcode.name in _LANE_WRITES:
        source = label(plain(step.instruction.operands[1]))
        return f"{source} goes into {lanes_in(lanes)} of {name}, whatever EXEC says."
    if not lanes:
        return f"No lane is active, so {name} keeps what it held."
    slot = reloaded_slot(step.instruction)
    done = f"{name} is loaded from {slot}" if slot else f"{name} is written"
    if lanes & ~step.exec_before:
        return f"{done} in {lanes_in(lanes)}, whatever EXEC says."
    if lanes.bit_count() == len(write.values[0]):
        return f"{done} in every lane."
    return f"{done} in {lanes_in(lanes)}. The other lanes keep what they held."


def _scalar_write(step: Step, write: Write) -> str:
    name, code = label(write.register), step.instruction
    if name == "EXEC":
        return f"EXEC becomes {step.exec:#x}, which leaves {lanes_in(step.exec)} active."
    values = [row[0] for row in write.values]
    value = "undefined" if set(values) == {None} else scalar(values)
    if (lane := lane_read(step)) is None:
        return f"{name} becomes {value}."
    return f"{name} takes lane {lane} of {label(plain(code.operands[1]))}, which is {value}."


def _without_effect(step: Step, following: Sequence[Step]) -> str:
    code = step.instruction
    if not following:
        return "The wave ends." if code.has("terminator") else "The wave gets no further."
    targets = [each for each in map(str, code.operands) if each.startswith("%bb.")]
    if targets:
        target = int(targets[0].split(".")[1])
        if following[0].block == target:
            return f"The whole wave goes to bb.{target}, with {lanes_in(step.exec)} active."
        return "The branch is not taken."
    if code.opcode.name.startswith("SI_SPILL_S") and code.has("store"):
        return f"{label(plain(code.operands[0]))} is saved in {code.operands[1]}."
    if code.has("store") and not step.exec:
        return "No lane is active, so nothing is stored."
    return f"{code.opcode.name} changes no register."
