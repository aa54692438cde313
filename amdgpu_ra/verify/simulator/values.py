"""Dwords that know which of their bits are undefined.

A *cell* is 64 bits: a dword below, and above it a 1 for each of its bits that is undefined. An SGPR
holds one cell, as an int. A VGPR holds an array with a cell for each lane, which is never changed
in place. Bits are tracked singly because a lane mask is often defined for only some lanes.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from amdgpu_ra.errors import Error

if TYPE_CHECKING:
    from amdgpu_ra.verify.simulator.run import Run

Array = NDArray[Any]
Cell = int | Array

DWORD = 0xFFFFFFFF
UNDEFINED = DWORD << 32
LOW, HIGH, SHIFT = np.uint64(DWORD), np.uint64(UNDEFINED), np.uint64(32)


class SimulationError(Error):
    """The function did something that has no defined result, or that cannot be simulated."""

    partial: Run | None = None
    """The run as far as it got. With `history=True`, `ra.step` can show it."""

    def __init__(self, source: str, line: int, cause: str) -> None:
        super().__init__(f"{source}:{line}: {cause}")
        self.source, self.line, self.cause = source, line, cause


class Fault(Exception):
    """Something is wrong with the instruction being run. The caller knows which that is."""


def to_cells(bits: int, unknown: int, width: int) -> list[Cell]:
    bits &= ~int(unknown)  # For SCC it may be a bool.
    return [(bits >> at & DWORD) | (unknown >> at & DWORD) << 32 for at in range(0, 32 * width, 32)]


def from_cells(cells: Iterable[Cell]) -> tuple[int, int]:
    """The number in some scalar cells, and its undefined bits."""
    bits = unknown = 0
    for at, cell in enumerate(cells):
        if not isinstance(cell, int):
            raise Fault("a scalar operand is in a VGPR; V_READFIRSTLANE_B32 moves one lane across")
        bits |= (cell & DWORD) << 32 * at
        unknown |= cell >> 32 << 32 * at
    return bits, unknown


def mask_to_lanes(mask: int, size: int) -> Array:
    raw = np.frombuffer(mask.to_bytes(8, "little"), np.uint8)
    return np.unpackbits(raw, count=size, bitorder="little").view(bool)


def lanes_to_mask(lanes: Array) -> int:
    return int.from_bytes(np.packbits(lanes, bitorder="little").tobytes(), "little")


def name_lanes(lanes: Array) -> str:
    numbers = np.flatnonzero(lanes).tolist()
    more = f" and {len(numbers) - 4} more" if len(numbers) > 4 else ""
    noun = "lanes" if len(numbers) > 1 else "lane"
    return f"{noun} {', '.join(map(str, numbers[:4]))}{more}"
