"""What a wave finds when it starts: its kernel's arguments in memory, and some registers filled."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.instruction import RegOperand
from amdgpu_ra.target.registers import register
from amdgpu_ra.verify.simulator.memory import GlobalMemory, Region
from amdgpu_ra.verify.simulator.run import named_register
from amdgpu_ra.verify.simulator.values import DWORD, LOW, SHIFT, Array, to_cells
from amdgpu_ra.verify.simulator.wave import Wave, width_of

Arguments = Sequence[Any] | Mapping[str, Any]

_FLOATS = {"half": "<f2", "float": "<f4", "double": "<f8"}
_PADDING = 64
"""Scalar loads are widened past the last argument."""


def parameters(fn: Function) -> dict[str, str]:
    """Each parameter's name and type, from the function's definition in the IR."""
    line = re.search(rf'^\s*define .*?@"?{re.escape(fn.name)}"?\((.*)', fn.module, re.MULTILINE)
    text = line[1] if line else ""
    while (shorter := re.sub(r"(?<!addrspace)\([^()]*\)", "", text)) != text:
        text = shorter
    text = re.sub(r" addrspace\((\d+)\)", r"\1", text).partition(")")[0]
    pieces = [each.split() for each in text.split(",") if each.strip()]
    return {words[-1].removeprefix("%"): words[0] for words in pieces}


def pass_arguments(
    fn: Function, args: Arguments, memory: GlobalMemory
) -> tuple[int, dict[str, Array]]:
    """Gives the address of the arguments, and a view of each array's copy."""
    types = parameters(fn) if fn.convention == "amdgpu_kernel" else {}
    given = args if isinstance(args, Mapping) else dict(zip(types, args, strict=False))
    if len(args) != len(types) or given.keys() != types.keys():
        wanted = f"the arguments {', '.join(types)}" if types else "no arguments"
        found = ", ".join(args) if isinstance(args, Mapping) else len(args)
        advice = "" if types else " Use registers= and memory= instead."
        raise Error(f"{fn.name} takes {wanted}, but was given {found}.{advice}")
    segment, buffers = b"", {}
    for name, kind in types.items():
        value = given[name]
        if kind in ("ptr", "ptr1", "ptr4"):
            array = as_array(value, f"the argument {name}")
            region = Region(f"the argument {name}", array.nbytes, array.tobytes())
            buffers[name] = region.data.view(array.dtype).reshape(array.shape)
            raw = memory.add(region).to_bytes(8, "little")
        else:
            raw = _number(name, kind, value)
        segment += bytes(-len(segment) % len(raw)) + raw
    return memory.add(Region("the kernel's arguments", len(segment) + _PADDING, segment)), buffers


def as_array(value: Any, what: str) -> Array:
    """A numpy array keeps its type. Python's own numbers become 32 bits wide, as on a GPU."""
    array = np.asarray(value)
    if array.ndim == 0 or array.dtype.kind not in "biuf":
        raise Error(f"{what} must be an array of numbers, not {type(value).__name__}.")
    if isinstance(value, np.ndarray):
        return array
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    if array.min() < -(1 << 31) or array.max() > DWORD:
        raise Error(f"{what} has numbers wider than 32 bits. Pass a numpy array of uint64.")
    return array.astype(np.int32 if array.min() < 0 else np.uint32)


def _number(name: str, kind: str, value: Any) -> bytes:
    if kind in _FLOATS and isinstance(value, int | float | np.integer | np.floating):
        return np.array(value, _FLOATS[kind]).tobytes()
    if kind in ("i8", "i16", "i32", "i64") and isinstance(value, int | np.integer):
        bits = int(kind[1:])
        if -(1 << bits - 1) <= int(value) < 1 << bits:
            return (int(value) % (1 << bits)).to_bytes(bits // 8, "little")
    raise Error(f"the argument {name} is of type {kind}, which cannot be given as {value!r:.40}.")


def fill_inputs(wave: Wave, arguments: int, group: Sequence[int], items: Sequence[Array]) -> None:
    """Set the registers that `argumentInfo` lists. `items` has each lane's x, y and z."""
    inputs: dict[str, Any] = {"kernargSegmentPtr": arguments}
    for axis, of_group, of_items in zip("XYZ", group, items, strict=True):
        inputs |= {f"workGroupID{axis}": of_group, f"workItemID{axis}": of_items}
    values: dict[str, Any] = {}
    for key, place in (wave.fn.info.get("argumentInfo") or {}).items():
        if key in inputs and "reg" in place:
            mask = int(place.get("mask", 1))  # Several ids may share a register.
            values[place["reg"]] = values.get(place["reg"], 0) + inputs[key] * (mask & -mask)
    if wave.fn.gpu.generation >= 12:
        values |= {"$ttmp9": group[0], "$ttmp7": group[1] | group[2] << 16}
    for name, value in values.items():
        set_register(wave, name, value)
    if wave.size == 32:
        wave.write_scalar(RegOperand(register("exec_hi")), 0)


def set_register(wave: Wave, name: str, value: Any) -> None:
    """From a number, one for each lane, or a row for each dword of a tuple."""
    operand = named_register(wave.fn, name)
    width, is_vector = width_of(operand), wave.is_vector(operand.reg)
    if isinstance(value, float | np.floating):
        value = int(np.array(value, f"f{4 * min(width, 2)}").view(f"u{4 * min(width, 2)}"))
    if isinstance(value, int | np.integer | np.bool_):
        if not -(1 << 32 * width - 1) <= int(value) < 1 << 32 * width:
            raise Error(f"{value} does not fit in {name}, which has {32 * width} bits.")
        wave.write(operand, to_cells(int(value), 0, width), wave.every_lane)
        return
    array = as_array(value, f"the value of {name}")
    if is_vector and width == 2 and array.ndim == 1:
        wide = array.astype("f8" if array.dtype.kind == "f" else "i8").view(np.uint64)
        rows = np.array([wide & LOW, wide >> SHIFT])
    else:
        rows = array.astype("f4" if array.dtype.kind == "f" else "u4").view("u4").astype(np.uint64)
    if not is_vector:
        if rows.shape != (width,):
            raise Error(f"{name} is scalar: give it one number, or one for each of its dwords.")
        wave.write(operand, rows.tolist())
        return
    rows = np.atleast_2d(rows)
    if rows.ndim != 2 or len(rows) != width or rows.shape[1] > wave.size:
        raise Error(f"{name} takes {width} × up to {wave.size} values, not shape {array.shape}.")
    padded = np.zeros((width, wave.size), np.uint64)
    padded[:, : rows.shape[1]] = rows
    wave.write(operand, list(padded), np.arange(wave.size) < rows.shape[1])
