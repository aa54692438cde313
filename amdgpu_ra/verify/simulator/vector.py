"""The vector ALU: fetches the inputs, applies a row of the table, writes under EXEC."""

import re
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from amdgpu_ra.ir.instruction import Instruction, Operand
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.opcodes import Opcode
from amdgpu_ra.verify.simulator.values import (
    HIGH,
    LOW,
    SHIFT,
    Array,
    Fault,
    lanes_to_mask,
    mask_to_lanes,
)
from amdgpu_ra.verify.simulator.vector_table import LOW_FROM_LOW, TYPES, find_row
from amdgpu_ra.verify.simulator.wave import Action, Wave

# The bits of a source modifier. Packed instructions give the second another meaning.
_NEGATE, _ABSOLUTE, _NEGATE_HIGH, _LOW_FROM_HIGH, _HIGH_FROM_HIGH = 1, 2, 2, 4, 8
_SIGN = 1 << 31
_OUTPUT_SCALES = (1, 2, 4, 0.5)

Source = tuple[Operand, int]
"""An input and its modifier."""


def find(name: str) -> Action | None:
    match = re.fullmatch(r"V_(\w+?)(?:_e32|_e64)?", name)
    stem = match[1] if match else ""
    if stem == "CNDMASK_B32":
        return _select
    if stem == "PK_MOV_B32":
        return _packed_move
    if stem.startswith("PK_") and stem.endswith("_F32") and (row := find_row(stem[3:])):
        return partial(_packed, row[1])
    if row := find_row(stem):
        results, inputs = row[0].split(":")
        return partial(_compute, results, inputs, row[1], stem.startswith(LOW_FROM_LOW))
    return None


@cache
def _layout(opcode: Opcode, gpu: Gpu) -> list[tuple[int, bool]]:
    """Each input's position, and whether a modifier stands before it."""
    inputs = range(opcode.result_count, opcode.operand_count)
    if not opcode.name.endswith("_e64") and "vop3p" not in opcode.traits:
        return [(at, False) for at in inputs]
    sources = [at for at in inputs if opcode.operand_class(at, gpu)]
    return [(at, at - 1 in inputs and at - 1 not in sources) for at in sources]


def _sources(wave: Wave, code: Instruction) -> tuple[list[Source], list[int]]:
    """The inputs, and the immediates that follow them: clamp, then the output's scale."""
    layout, operands = _layout(code.opcode, wave.fn.gpu), code.operands
    sources = [(operands[at], wave.known(operands[at - 1]) if has else 0) for at, has in layout]
    rest = operands[layout[-1][0] + 1 : code.opcode.operand_count]
    return sources, [0 if each == "0" else wave.known(each) for each in rest]


def _modified(cells: Array, modifier: int) -> Array:
    if modifier & _ABSOLUTE:
        cells = cells & ~np.uint64(_SIGN)
    return cells ^ np.uint64(_SIGN) if modifier & _NEGATE else cells


def _fetch(wave: Wave, kind: str, source: Source) -> tuple[Array, list[Array]]:
    """An input's value in each lane, and the cells that tell where it is undefined."""
    operand, modifier = source
    if kind == "m":
        bits, unknown = (mask_to_lanes(each, wave.size) for each in wave.scalar(operand, 2))
        return bits, [unknown * HIGH]
    cells = wave.vector(operand, 2 if kind.isupper() else 1)
    if modifier:
        cells[-1] = _modified(cells[-1], modifier)
    if kind.isupper():
        return (cells[0] & LOW | cells[-1] << SHIFT).view(TYPES[kind]), cells
    return cells[0].astype(np.uint32).view(TYPES[kind]), cells


def _undefined(cells: list[Array]) -> Array:
    return reduce(np.bitwise_or, cells) > LOW


def _as_cells(dwords: Array, undefined: Array) -> Array:
    return np.where(undefined, HIGH, dwords.astype(np.uint64))


def _compute(
    results: str,
    inputs: str,
    function: Callable[..., Any],
    low_from_low: bool,
    wave: Wave,
    code: Instruction,
) -> None:
    sources, options = _sources(wave, code)
    sources += [(wave.vcc_operand, 0)] * (len(inputs) - len(sources))
    fetched = [_fetch(wave, kind, each) for kind, each in zip(inputs, sources, strict=True)]
    values = function(*(value for value, _ in fetched))
    if any(options):
        values = _finished(values, results, *options)
    undefined = _undefined([cell for _, cells in fetched for cell in cells])
    targets = [*code.operands[: code.opcode.result_count], wave.vcc_operand]
    values = values if len(results) > 1 else [values]
    for kind, target, value in zip(results, targets, values, strict=False):
        if kind == "m":  # Inactive lanes give 0.
            active = wave.active
            masks = lanes_to_mask(value & active), lanes_to_mask(undefined & active)
            wave.write_scalar(target, *masks)
        elif kind.isupper():
            bits = value.astype(TYPES[kind]).view(np.uint64)
            low = _undefined([cells[0] for _, cells in fetched]) if low_from_low else undefined
            wave.write(target, [_as_cells(bits & LOW, low), _as_cells(bits >> SHIFT, undefined)])
        else:
            wave.write(target, [_as_cells(value.astype(TYPES[kind]).view(np.uint32), undefined)])


def _finished(value: Array, kind: str, clamp: int, scale: int = 0, *others: int) -> Array:
    if kind not in ("f", "F") or any(others):
        raise Fault("the simulator knows output modifiers only on floating-point results")
    value = value * _OUTPUT_SCALES[scale & 3]
    return np.nan_to_num(value).clip(0, 1) if clamp else value


def _select(wave: Wave, code: Instruction) -> None:
    """The input that is not chosen may be undefined."""
    sources, _ = _sources(wave, code)
    no, yes = (_modified(wave.vector(operand)[0], modifier) for operand, modifier in sources[:2])
    chosen, cells = _fetch(wave, "m", sources[2] if sources[2:] else (wave.vcc_operand, 0))
    wave.write(code.operands[0], [np.where(chosen, yes, no) | cells[0]])


def _packed(function: Callable[..., Any], wave: Wave, code: Instruction) -> None:
    """Two floats at once. Each input's modifier says which of its dwords goes to which half."""
    sources, options = _sources(wave, code)
    halves = []
    for from_high, negate in ((_LOW_FROM_HIGH, _NEGATE), (_HIGH_FROM_HIGH, _NEGATE_HIGH)):
        cells = [
            _modified(wave.vector(operand, 2)[bool(bits & from_high)], bool(bits & negate))
            for operand, bits in sources
        ]
        value = function(*(each.astype(np.uint32).view(np.float32) for each in cells))
        value = _finished(value, "f", options[0]).astype(np.float32)
        halves.append(_as_cells(value.view(np.uint32), _undefined(cells)))
    wave.write(code.operands[0], halves)


def _packed_move(wave: Wave, code: Instruction) -> None:
    sources, _ = _sources(wave, code)
    cells = [wave.read(operand, 2)[bool(bits & _LOW_FROM_HIGH)] for operand, bits in sources]
    wave.write(code.operands[0], cells)
