"""What one range's turn at the head of the queue has done so far."""

from dataclasses import dataclass, field

from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.target.registers import PhysReg


@dataclass(slots=True)
class Turn:
    requeue: list[VirtReg] = field(default_factory=list)
    """Victims and new pieces, which join the queue when the turn ends."""
    # The rest is for last-chance recolouring, which nests turns within a turn.
    depth: int = 0
    pinned: set[VirtReg] = field(default_factory=set)
    """Ranges that may not be moved again."""
    undo: list[tuple[VirtReg, PhysReg]] = field(default_factory=list)
    """Where the displaced ranges were."""


class Stuck(Exception):
    """A range that cannot be spilled found no register."""
