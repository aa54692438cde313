"""Instructions that only move values: copies, single lanes and spills. Undefined bits move too."""

import re

import numpy as np

from amdgpu_ra.ir.instruction import Instruction, RegOperand, VirtReg
from amdgpu_ra.verify.simulator.values import UNDEFINED, Array, Fault
from amdgpu_ra.verify.simulator.wave import SCC, Action, Wave, width_of


def _nothing(wave: Wave, code: Instruction) -> None:
    """Every access finishes at once here, so there is nothing to wait for."""


def _lanes(wave: Wave, code: Instruction) -> Array:
    return wave.every_lane if "WWM" in code.opcode.name else wave.active


def _move(wave: Wave, code: Instruction) -> None:
    target, source = code.operands[:2]
    if code.regs[0].reg is SCC.reg:
        bits, unknown = wave.scalar(source)
        wave.write_scalar(SCC, bits != 0, unknown != 0 and bits == 0)
    elif isinstance(source, RegOperand) and source.reg is SCC.reg:
        wave.write_scalar(target, *wave.scalar(SCC))
    else:
        lanes = wave.every_lane if code.opcode.name == "WWM_COPY" else None
        wave.write(target, wave.read(source, width_of(target)), lanes)


def _implicit_def(wave: Wave, code: Instruction) -> None:
    """It makes no machine code, so a physical register keeps what it held."""
    target = code.regs[0]
    if isinstance(target.reg, VirtReg):
        wave.write(target, [UNDEFINED] * width_of(target))


def _read_lane(wave: Wave, code: Instruction) -> None:
    target, source, lane = code.operands[:3]
    wave.write(target, [int(wave.vector(source)[0][wave.known(lane) % wave.size])])


def _read_first_lane(wave: Wave, code: Instruction) -> None:
    """With no lane active it reads lane 0."""
    target, source = code.operands[:2]
    wave.write(target, [int(wave.vector(source)[0][wave.active.argmax()])])


def _write_lane(wave: Wave, code: Instruction) -> None:
    target, source, lane, old = code.operands[:4]
    if isinstance(old, RegOperand) and old.reg is not code.regs[0].reg:
        wave.write(target, wave.read(old), wave.every_lane)
    chosen = np.arange(wave.size) == wave.known(lane) % wave.size
    wave.write(target, wave.read(source), chosen)


def _enter_whole_wave(wave: Wave, code: Instruction) -> None:
    wave.write(code.operands[0], wave.read(wave.exec_operand))
    wave.write_scalar(wave.exec_operand, -1)
    wave.write_scalar(SCC, 1)


def _spill_scalar(wave: Wave, code: Instruction) -> None:
    reg, slot = code.operands[0], str(code.operands[1])
    if code.opcode.name.endswith("SAVE"):
        wave.scalar_slots[slot] = wave.read(reg)
    else:
        cells = wave.scalar_slots.get(slot, []) + [UNDEFINED] * width_of(reg)
        wave.write(reg, cells[: width_of(reg)])


def _spill_vector(wave: Wave, code: Instruction) -> None:
    reg, slot, _, offset = code.operands[:4]
    if not str(slot).startswith("%stack."):
        raise Fault(f"a spill needs a stack object, not `{slot}`")
    lanes, size = _lanes(wave, code), min(4 * width_of(reg), 2 * code.regs[0].lanes.bit_count())
    offsets = np.full(lanes.sum(), wave.known(slot) + wave.known(offset))
    places = wave.scratch.locate(lanes, offsets, size, str(slot))
    if code.opcode.name.endswith("SAVE"):
        wave.store(wave.scratch, lanes, places, size, np.array(wave.vector(reg)).T[lanes])
    else:
        write_rows(wave, code.regs[0], wave.scratch.load(places, size), lanes)


def write_rows(wave: Wave, target: RegOperand, rows: Array, lanes: Array) -> None:
    """Give each of `lanes` its row of cells."""
    cells = np.zeros((rows.shape[1], wave.size), np.uint64)
    cells[:, lanes] = rows.T
    wave.write(target, list(cells), lanes)


_ACTIONS: dict[str, Action] = {
    r"(WWM_)?COPY|EXIT_STRICT_WWM|S_MOV_B(32|64)(_term|_IMM_PSEUDO)?": _move,
    r"A?V_MOV_B(32|64)_(e32|e64|PSEUDO|IMM_PSEUDO)|V_ACCVGPR_(READ|WRITE|MOV)_B32(_e64)?": _move,
    r"IMPLICIT_DEF": _implicit_def,
    r"V_READLANE_B32|SI_RESTORE_S32_FROM_VGPR": _read_lane,
    r"V_READFIRSTLANE_B32": _read_first_lane,
    r"V_WRITELANE_B32|SI_SPILL_S32_TO_VGPR": _write_lane,
    r"ENTER_STRICT_WWM": _enter_whole_wave,
    r"SI_SPILL_S\d+_(SAVE|RESTORE)": _spill_scalar,
    r"SI_SPILL_(WWM_)?(V|A|AV)\d+_(SAVE|RESTORE)": _spill_vector,
    r"KILL|BUNDLE|DBG_\w+|CFI_INSTRUCTION|ATOMIC_FENCE|WAVE_BARRIER|SCHED_\w*BARRIER": _nothing,
    r"[SV]_NOP(_e32)?|S_WAIT\w+|S_CLAUSE|S_DELAY_ALU|S_SLEEP|S_SETPRIO|S_BARRIER_SIGNAL_IMM": (
        _nothing
    ),
}


def find(name: str) -> Action | None:
    return next((action for names, action in _ACTIONS.items() if re.fullmatch(names, name)), None)
