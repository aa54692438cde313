"""What LLVM records about each opcode: operands, ties, implicit registers and traits.

Nothing here says what an instruction computes. Only the simulator needs that.
"""

from bisect import bisect_left
from functools import cache
lazy from difflib import get_close_matches

from amdgpu_ra.target.classes import RegClass, find_class
from amdgpu_ra.target.gpus import Gpu
from amdgpu_ra.target.registers import register
from amdgpu_ra.target.tables import opcode_table

# Bit numbers in LLVM's two words of flags: the one for all targets, then AMDGPU's own.
_GENERIC_TRAITS = {
    "variadic": 1, "meta": 4, "return": 5, "call": 7, "barrier": 8, "terminator": 9,
    "branch": 10, "compare": 12, "load": 19, "store": 20, "fp_exception": 21,
    "not_duplicable": 23, "side_effects": 24, "rematerializable": 29, "cheap": 30,
    "fixed_sources": 31, "fixed_results": 32, "convergent": 36,
}  # fmt: skip
_TARGET_TRAITS = {
    "salu": 0, "valu": 1, "vop1": 7, "vop2": 8, "vopc": 9, "vop3": 10, "vop3p": 12, "sdwa": 14,
    "dpp": 15, "mubuf": 17, "mtbuf": 18, "smem": 19, "mimg": 20, "vimage": 21, "vsample": 22,
    "flat": 24, "ds": 25, "spill": 26, "mfma": 54, "atomic_no_return": 57, "atomic_return": 58,
}  # fmt: skip


class Opcode:
    """One of LLVM's AMDGPU opcodes. Each exists once: get it from `find_opcode`."""

    def __init__(self, name: str, shape: str) -> None:
        results, generic, target, size, operands, implicit_defs, implicit_uses = shape.split("\t")
        rows = [operand.split(",") for operand in operands.split()]
        self.name = name
        self.result_count = int(results)
        self.operand_count = len(rows)
        """Explicit operands, results included."""
        self.size = int(size)
        """Bytes of machine code, without a literal."""
        self.traits = frozenset(
            [trait for trait, bit in _GENERIC_TRAITS.items() if int(generic) >> bit & 1]
            + [trait for trait, bit in _TARGET_TRAITS.items() if int(target) >> bit & 1]
        )
        self.ties = tuple((int(row[-2]), use) for use, row in enumerate(rows) if row[-2] != "-1")
        """Positions of a result and an input that must be the same register."""
        self.early_clobbers = tuple(at for at, row in enumerate(rows) if row[-1] == "1")
        self.implicit_defs = tuple(map(register, implicit_defs.split()))
        self.implicit_uses = tuple(map(register, implicit_uses.split()))
        self.is_debug = name.startswith("DBG_") or name == "PSEUDO_PROBE"
        self.is_copy = name in ("COPY", "WWM_COPY")
        self.is_terminator = "terminator" in self.traits
        self.is_inline_asm = name.startswith("INLINEASM")
        self._classes = [row[:-2] for row in rows]

    def operand_class(self, position: int, gpu: Gpu) -> RegClass | None:
        """The class that the operand's register must be in, if the opcode cares."""
        if position >= self.operand_count:
            return None
        names = self._classes[position]
        return find_class(names[gpu.class_mode % len(names)])

    def __repr__(self) -> str:
        return self.name


@cache
def find_opcode(name: str) -> Opcode | None:
    lines, shapes = opcode_table()
    at = bisect_left(lines, f"{name} ")
    found, _, shape = lines[min(at, len(lines) - 1)].partition(" ")
    return Opcode(name, shapes[int(shape)]) if found == name else None


def opcode(name: str) -> Opcode:
    """As `find_opcode`, for a name that is known to exist."""
    found = find_opcode(name)
    if found is None:
        raise KeyError(name)
    return found


def similar_opcode(name: str) -> str | None:
    """The opcode that a mistyped name most likely meant."""
    lines, _ = opcode_table()
    wanted = name[:60].upper()
    at = bisect_left(lines, wanted)
    nearby = {
        line.split()[0].upper(): line.split()[0] for line in lines[max(at - 300, 0) : at + 300]
    }
    return next((nearby[match] for match in get_close_matches(wanted, nearby, 1, 0.8)), None)
