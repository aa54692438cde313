"""What the vector ALU computes, as functions of arrays with an element for each lane.

A signature gives the types of the results, a colon, and those of the inputs: `u`, `i` and `f` are
32 bits; `U`, `I` and `F` are 64; `m` is a bit of a lane mask, which the e32 forms keep in VCC.
"""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from amdgpu_ra.verify.simulator.scalar import RELATIONS
from amdgpu_ra.verify.simulator.values import Array

Row = tuple[str, Callable[..., Any]]

TYPES: dict[str, Any] = {
    "u": np.uint32, "i": np.int32, "f": np.float32,
    "U": np.uint64, "I": np.int64, "F": np.float64,
}  # fmt: skip


def _wide(a: Array) -> Array:
    return a.astype(np.int64)


def _with_carry(total: Array) -> tuple[Array, Array]:
    return total, total >> 32 != 0


def _fma(a: Array, b: Array, c: Array) -> Any:
    """A double holds the product of two floats exactly."""
    return a.astype(np.float64) * b + c


def _mad_64(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    total = a.astype(np.uint64) * b + c
    return total, total < c


def _low_24(a: Array) -> Array:
    return a << 8 >> 8


def _saturated(a: Array, low: int, high: int) -> Any:
    return np.nan_to_num(a.astype(np.float64)).clip(low, high).astype(np.int64)


def _ones(a: Array) -> Any:
    return np.array([each.bit_count() for each in a.tolist()])


def _below_each_lane(mask: Array, first: int) -> Any:
    return _ones(mask & (1 << (np.arange(len(mask), dtype=np.int64) - first).clip(0, 32)) - 1)


_ROWS: dict[str, Row] = {
    "ADD_U32 ADD_I32": ("u:uu", operator.add),
    "SUB_U32 SUB_I32": ("u:uu", operator.sub),
    "SUBREV_U32": ("u:uu", lambda a, b: b - a),
    "ADD_CO_U32": ("um:uu", lambda a, b: _with_carry(_wide(a) + b)),
    "SUB_CO_U32": ("um:uu", lambda a, b: _with_carry(_wide(a) - b)),
    "SUBREV_CO_U32": ("um:uu", lambda a, b: _with_carry(_wide(b) - a)),
    "ADDC_U32": ("um:uum", lambda a, b, carry: _with_carry(_wide(a) + b + carry)),
    "SUBB_U32": ("um:uum", lambda a, b, borrow: _with_carry(_wide(a) - b - borrow)),
    "SUBBREV_U32": ("um:uum", lambda a, b, borrow: _with_carry(_wide(b) - a - borrow)),
    "ADD3_U32": ("u:uuu", lambda a, b, c: a + b + c),
    "MUL_LO_U32": ("u:uu", operator.mul),
    "MUL_HI_U32": ("u:uu", lambda a, b: _wide(a) * b >> 32),
    "MUL_HI_I32": ("i:ii", lambda a, b: _wide(a) * b >> 32),
    "MUL_U32_U24": ("u:uu", lambda a, b: _low_24(a) * _low_24(b)),
    "MUL_I32_I24": ("i:ii", lambda a, b: _low_24(a) * _low_24(b)),
    "MAD_U32_U24": ("u:uuu", lambda a, b, c: _low_24(a) * _low_24(b) + c),
    "MAD_I32_I24": ("i:iii", lambda a, b, c: _low_24(a) * _low_24(b) + c),
    "MAD_U64_U32 MAD_U64_U32_gfx11": ("Um:uuU", _mad_64),
    "MIN_U32": ("u:uu", np.minimum),
    "MAX_U32": ("u:uu", np.maximum),
    "MIN_I32": ("i:ii", np.minimum),
    "MAX_I32": ("i:ii", np.maximum),
    # Bits
    "NOT_B32": ("u:u", operator.invert),
    "AND_B32": ("u:uu", operator.and_),
    "OR_B32": ("u:uu", operator.or_),
    "XOR_B32": ("u:uu", operator.xor),
    "OR3_B32": ("u:uuu", lambda a, b, c: a | b | c),
    "XOR3_B32": ("u:uuu", lambda a, b, c: a ^ b ^ c),
    "AND_OR_B32": ("u:uuu", lambda a, b, c: a & b | c),
    "BFI_B32": ("u:uuu", lambda a, b, c: a & b | ~a & c),
    "BFE_U32": ("u:uuu", lambda a, b, c: a >> (b & 31) & (1 << (c & 31)) - 1),
    "BCNT_U32_B32": ("u:uu", lambda a, b: _ones(a) + b),
    "MBCNT_LO_U32_B32": ("u:uu", lambda a, b: _below_each_lane(a, 0) + b),
    "MBCNT_HI_U32_B32": ("u:uu", lambda a, b: _below_each_lane(a, 32) + b),
    "LSHLREV_B32": ("u:uu", lambda a, b: b << (a & 31)),
    "LSHRREV_B32": ("u:uu", lambda a, b: b >> (a & 31)),
    "ASHRREV_I32": ("i:ii", lambda a, b: b >> (a & 31)),
    "LSHLREV_B64 LSHLREV_B64_pseudo": ("U:uU", lambda a, b: b << (a & 63)),
    "LSHRREV_B64": ("U:uU", lambda a, b: b >> (a & 63)),
    "ASHRREV_I64": ("I:iI", lambda a, b: b >> (a & 63)),
    "ALIGNBIT_B32": ("u:uuu", lambda a, b, c: (_wide(a) << 32 | b) >> (c & 31)),
    "LSHL_ADD_U32": ("u:uuu", lambda a, b, c: (a << (b & 31)) + c),
    "LSHL_ADD_U64": ("U:UuU", lambda a, b, c: (a << (b & 7)) + c),
    "ADD_LSHL_U32": ("u:uuu", lambda a, b, c: a + b << (c & 31)),
    "LSHL_OR_B32": ("u:uuu", lambda a, b, c: a << (b & 31) | c),
    # Floats
    "ADD_F32": ("f:ff", operator.add),
    "SUB_F32": ("f:ff", operator.sub),
    "SUBREV_F32": ("f:ff", lambda a, b: b - a),
    "MUL_F32": ("f:ff", operator.mul),
    "FMA_F32 FMAC_F32 FMAAK_F32 FMAMK_F32": ("f:fff", _fma),
    "MAD_F32 MAC_F32 MADAK_F32 MADMK_F32": ("f:fff", lambda a, b, c: a * b + c),
    "MIN_F32": ("f:ff", np.fmin),
    "MAX_F32": ("f:ff", np.fmax),
    "RCP_F32 RCP_IFLAG_F32": ("f:f", np.reciprocal),
    "RSQ_F32": ("f:f", lambda a: 1 / np.sqrt(a)),
    "SQRT_F32": ("f:f", np.sqrt),
    "EXP_F32": ("f:f", np.exp2),
    "LOG_F32": ("f:f", np.log2),
    "FLOOR_F32": ("f:f", np.floor),
    "CEIL_F32": ("f:f", np.ceil),
    "TRUNC_F32": ("f:f", np.trunc),
    "RNDNE_F32": ("f:f", np.rint),
    "ADD_F64": ("F:FF", operator.add),
    "MUL_F64": ("F:FF", operator.mul),
    "CVT_F32_U32": ("f:u", np.asarray),
    "CVT_F32_I32": ("f:i", np.asarray),
    "CVT_F32_F64": ("f:F", np.asarray),
    "CVT_F64_F32": ("F:f", np.asarray),
    "CVT_U32_F32": ("u:f", lambda a: _saturated(a, 0, 2**32 - 1)),
    "CVT_I32_F32": ("i:f", lambda a: _saturated(a, -(2**31), 2**31 - 1)),
}
_TABLE = {name: row for names, row in _ROWS.items() for name in names.split()}

LOW_FROM_LOW = ("MAD_U64_U32", "LSHLREV_B64", "LSHL_ADD_U64")
"""The low dword of these results needs no high dword, and compilers leave those undefined."""

_FLOAT_RELATIONS: dict[str, Callable[..., Any]] = RELATIONS | {
    "LG": lambda a, b: (a < b) | (a > b),
    "O": lambda a, b: (a == a) & (b == b),
    "U": lambda a, b: (a != a) | (b != b),
}


def find_row(stem: str) -> Row | None:
    """`stem` is an opcode's name without `V_` and its encoding."""
    match = re.fullmatch(r"CMP_(\w+)_([UIF])(32|64)", stem)
    if match is None:
        return _TABLE.get(stem)
    name, kind = match[1], match[2] if match[3] == "64" else match[2].lower()
    relations = _FLOAT_RELATIONS if match[2] == "F" else RELATIONS
    if name in relations:
        return f"m:{kind}{kind}", relations[name]
    if name.startswith("N") and name[1:] in relations:
        return f"m:{kind}{kind}", lambda a, b: ~relations[name[1:]](a, b)
    return None
