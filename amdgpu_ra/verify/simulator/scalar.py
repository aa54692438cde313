"""The scalar ALU: one result for the whole wave, whatever EXEC holds."""

import operator
import re
from collections.abc import Callable
from functools import partial

from amdgpu_ra.ir.instruction import Instruction
from amdgpu_ra.verify.simulator.wave import SCC, Action, Wave, width_of

Bits = tuple[int, int]
"""A number and its undefined bits."""

RELATIONS = {
    "EQ": operator.eq, "NE": operator.ne, "LG": operator.ne,
    "LT": operator.lt, "LE": operator.le, "GT": operator.gt, "GE": operator.ge,
}  # fmt: skip


def _not(a: Bits) -> Bits:
    return ~a[0] & ~a[1], a[1]


def _and(a: Bits, b: Bits) -> Bits:
    """A defined 0 hides an undefined bit."""
    ones = a[0] & b[0]
    return ones, (a[0] | a[1]) & (b[0] | b[1]) & ~ones


def _or(a: Bits, b: Bits) -> Bits:
    return _not(_and(_not(a), _not(b)))


def _xor(a: Bits, b: Bits) -> Bits:
    return _or(_and(a, _not(b)), _and(_not(a), b))


_LOGIC: dict[str, Callable[..., Bits]] = {
    "NOT": _not,
    "AND": _and,
    "OR": _or,
    "XOR": _xor,
    "ANDN1": lambda a, b: _and(_not(a), b),
    "ANDN2": lambda a, b: _and(a, _not(b)),
    "ORN1": lambda a, b: _or(_not(a), b),
    "ORN2": lambda a, b: _or(a, _not(b)),
    "NAND": lambda a, b: _not(_and(a, b)),
    "NOR": lambda a, b: _not(_or(a, b)),
    "XNOR": lambda a, b: _not(_xor(a, b)),
}


def _nonzero(result: int, bits: int, *_: int) -> bool:
    return result % (1 << bits) != 0


def _carry(result: int, bits: int, *_: int) -> bool:
    return result >> bits != 0


def _overflow(result: int, bits: int, *_: int) -> bool:
    return result != _signed(result, bits)


def _signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _field(value: int, place: int) -> int:
    return value >> (place & 31) & (1 << (place >> 16 & 127)) - 1


# The result, and how SCC follows from it. Inputs are signed if the name's type is.
_ARITHMETIC: dict[str, tuple[Callable[..., int], Callable[..., bool] | None]] = {
    "ADD_U32": (operator.add, _carry),
    "ADD_I32": (operator.add, _overflow),
    "SUB_U32": (operator.sub, _carry),
    "SUB_I32": (operator.sub, _overflow),
    "ADDC_U32": (lambda a, b, scc: a + b + scc, _carry),
    "SUBB_U32": (lambda a, b, scc: a - b - scc, _carry),
    "ADD_U64": (operator.add, None),
    "SUB_U64": (operator.sub, None),
    "MUL_I32": (operator.mul, None),
    "MUL_HI_U32": (lambda a, b: a * b >> 32, None),
    "MUL_HI_I32": (lambda a, b: a * b >> 32, None),
    "ADDK_I32": (lambda a, k: a + _signed(k, 16), _overflow),
    "MULK_I32": (lambda a, k: a * _signed(k, 16), None),
    "MOVK_I32": (lambda k: _signed(k, 16), None),
    "MIN_U32": (min, lambda result, bits, a, b: a < b),
    "MIN_I32": (min, lambda result, bits, a, b: a < b),
    "MAX_U32": (max, lambda result, bits, a, b: a > b),
    "MAX_I32": (max, lambda result, bits, a, b: a > b),
    "ABS_I32": (abs, _nonzero),
    "LSHL_B32": (lambda a, b: a << (b & 31), _nonzero),
    "LSHL_B64": (lambda a, b: a << (b & 63), _nonzero),
    "LSHR_B32": (lambda a, b: a >> (b & 31), _nonzero),
    "LSHR_B64": (lambda a, b: a >> (b & 63), _nonzero),
    "ASHR_I32": (lambda a, b: a >> (b & 31), _nonzero),
    "ASHR_I64": (lambda a, b: a >> (b & 63), _nonzero),
    "BFE_U32": (_field, _nonzero),
    "BREV_B32": (lambda a: int(f"{a:032b}"[::-1], 2), None),
    "BCNT1_I32_B32": (int.bit_count, _nonzero),
    "BCNT1_I32_B64": (int.bit_count, _nonzero),
    "FF1_I32_B32": (lambda a: (a & -a).bit_length() - 1, None),
    "FF1_I32_B64": (lambda a: (a & -a).bit_length() - 1, None),
}


def find(name: str) -> Action | None:
    match = re.fullmatch(r"S_(\w+)_([BUI])(32|64)(?:_term)?", name)
    if match is None:
        return None
    stem, kind, bits = match[1], match[2], int(match[3])
    if (logic := _LOGIC.get(stem.removesuffix("_SAVEEXEC"))) is not None:
        return partial(_save_exec if stem.endswith("_SAVEEXEC") else _logic, logic, bits)
    if stem == "CSELECT":
        return partial(_select, bits)
    if stem.startswith(("CMP_", "CMPK_")) and stem[-2:] in RELATIONS:
        return partial(_compare, RELATIONS[stem[-2:]], kind, bits, stem.startswith("CMPK"))
    if row := _ARITHMETIC.get(f"{stem}_{kind}{bits}"):
        return partial(_arithmetic, *row, kind, bits)
    return None


def _inputs(wave: Wave, code: Instruction, bits: int) -> list[Bits]:
    operands = code.operands[code.opcode.result_count : code.opcode.operand_count]
    return [wave.scalar(each, bits // 32) for each in operands]


def _set_scc_if_nonzero(wave: Wave, value: Bits, bits: int) -> None:
    ones, unknown = (each % (1 << bits) != 0 for each in value)
    wave.write_scalar(SCC, ones, unknown and not ones)


def _logic(function: Callable[..., Bits], bits: int, wave: Wave, code: Instruction) -> None:
    result = function(*_inputs(wave, code, bits))
    wave.write_scalar(code.operands[0], *result)
    _set_scc_if_nonzero(wave, result, bits)


def _save_exec(function: Callable[..., Bits], bits: int, wave: Wave, code: Instruction) -> None:
    old = wave.scalar(wave.exec_operand)
    new = function(*_inputs(wave, code, bits), old)
    wave.write_scalar(code.operands[0], *old)
    wave.write_scalar(wave.exec_operand, *new)
    _set_scc_if_nonzero(wave, new, bits)


def _select(bits: int, wave: Wave, code: Instruction) -> None:
    scc, unknown = wave.scalar(SCC)
    chosen = (0, -1) if unknown else _inputs(wave, code, bits)[not scc]
    wave.write_scalar(code.operands[0], *chosen)


def _compare(
    relation: Callable[..., bool], kind: str, bits: int, short: bool, wave: Wave, code: Instruction
) -> None:
    (a, unknown_a), (b, unknown_b) = _inputs(wave, code, bits)
    if kind == "I":
        a, b = _signed(a, bits), _signed(b, 16 if short else bits)
    elif short:
        b &= 0xFFFF
    wave.write_scalar(SCC, relation(a, b), bool(unknown_a | unknown_b))


def _arithmetic(
    function: Callable[..., int],
    flag: Callable[..., bool] | None,
    kind: str,
    bits: int,
    wave: Wave,
    code: Instruction,
) -> None:
    inputs = _inputs(wave, code, bits)
    if SCC.reg in code.opcode.implicit_uses:
        inputs.append(wave.scalar(SCC))
    values = [_signed(value, bits) if kind == "I" else value for value, _ in inputs]
    result, unknown = function(*values), any(each for _, each in inputs)
    wave.write_scalar(code.operands[0], result, -unknown)
    if flag:
        wave.write_scalar(SCC, flag(result, 32 * width_of(code.operands[0]), *values), unknown)
