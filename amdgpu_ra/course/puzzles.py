"""The puzzles, each with one lesson. The code of `NAME` is the example `puzzle_NAME.mir`."""

from typing import NamedTuple

from amdgpu_ra.course.game.game import Brief, Game
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.loading import load


class Puzzle(NamedTuple):
    budget: int
    brief: Brief
    file: str = "vgpr"
    mcpu: str = "gfx906"


PUZZLES = {
    "three_seats": Puzzle(
        3,
        Brief(
            "Three seats",
            "Fit six ranges into three VGPRs. The dotted stretches belong to the code itself.",
            hint="Start with the longest range. Only one register is free for all of %a.",
            solution="assign %a v2; assign %b v0; assign %c v1; assign %d v0; assign %e v0;"
            "assign %f v0",
        ),
    ),
    "hints": Puzzle(
        4,
        Brief(
            "Take a hint",
            "A copy vanishes if both its sides share a register. Make all five vanish.",
            hint="Place the ranges that have hints first, as greedy does. "
            "Fit %t and %w round them.",
            solution="assign %x v0; assign %y v1; assign %z v2; assign %u v0; assign %r v1;"
            "assign %t v3; assign %w v2",
        ),
    ),
    "fragments": Puzzle(
        4,
        Brief(
            "Fragments",
            "No more than three dwords are ever live, yet greedy uses four VGPRs. Use three.",
            hint="A single value in v1 leaves no room for a pair. The two pairs need not share "
            "their registers.",
            solution="assign %p v[0:1]; assign %b v2; assign %c v0; assign %q v[1:2]; fill",
        ),
    ),
    "aligned": Puzzle(
        6,
        Brief(
            "Even numbers",
            "On gfx90a a pair must start at an even register. Greedy uses five VGPRs. Use four.",
            hint="%c and %d are both live beside %q, so they must share the other even pair. "
            "%b is live beside %p, %c and %d.",
            solution="assign %q v[0:1]; assign %c v2; assign %d v3; assign %b v0;"
            "assign %p v[2:3]; fill",
        ),
        mcpu="gfx90a",
    ),
    "make_room": Puzzle(
        4,
        Brief(
            "Make room",
            "Every range but %b has a register, and none is free for it. Greedy spills. "
            "Evict, and place everything with no spill.",
            hint="An evicted range may fit elsewhere. %b could follow %p if %r moved, "
            "and %r could follow %q if %c moved.",
            opening="assign %p v[0:1]; assign %q v[2:3]; assign %r v[0:1]; assign %a v2;"
            "assign %c v2",
            solution="evict %r; assign %b v0; evict %c; assign %r v[2:3]; assign %c v1",
        ),
    ),
    "victim": Puzzle(
        3,
        Brief(
            "Choose a victim",
            "%item needs a register, and all three are taken. Evict one range and spill it, "
            "as cheaply as greedy does.",
            hint="Compare the weights. %step and %bias are each read once, but one read is in "
            "the loop.",
            opening="assign %step v0; assign %bias v1; assign %sum v2",
            solution="evict %bias; assign %item v1; spill %bias; fill",
        ),
    ),
    "one_copy": Puzzle(
        3,
        Brief(
            "Changing seats",
            "No register is free for all of %a, and greedy spills it. Get by with one copy.",
            hint="%a can start in v2 and end in v0. Split off everything from row 2 onwards.",
            solution="split %a 2 5; assign %0 v2; assign %1 v0; fill",
        ),
    ),
    "idle": Puzzle(
        3,
        Brief(
            "Busy and idle",
            "Each load fills all three VGPRs. Spilling %a whole costs six accesses. Get to three.",
            hint="Split off the rows where %a is idle, and spill only that piece. Then do the same "
            "at the second load. The value has not changed, so one store will serve for both.",
            solution="split %a 2 3; spill %1; split %2 8 9; spill %4; fill",
        ),
    ),
    "hot_loop": Puzzle(
        3,
        Brief(
            "Out of the loop",
            "%a has to make way for %row, but the loop reads it 16 times. Keep the reload out of "
            "the loop.",
            hint="Split off all the rows of the loop, and the copy goes above it. Then spill "
            "the other piece. To beat greedy, first split off the rows that start it.",
            solution="split %a 3 5; split %0 0 1; spill %2; fill",
        ),
    ),
    "cold_path": Puzzle(
        3,
        Brief(
            "The cold path",
            "This time the crowd is inside the loop, on a path that one trip in eight takes. "
            "Pay only on those trips.",
            hint="A piece need have no uses. Split off the rows of bb.2, and spill that piece.",
            solution="split %a 5 6; spill %1; assign %row v[0:2]; fill",
        ),
    ),
    "recompute": Puzzle(
        4,
        Brief(
            "Make it again",
            "One range must make way for %p. Greedy stores and reloads one. Touch no memory, "
            "and add only one instruction.",
            hint="A constant can be made again. Spilling %k does that at every read, and "
            "splitting it does so once.",
            solution="split %k 8 9; fill",
        ),
    ),
    "lanes": Puzzle(
        14,
        Brief(
            "By the dword",
            "Nine dwords are live, and eight SGPRs are free. A spilled SGPR costs one lane move "
            "for each dword, each way. Get by with two moves.",
            hint="The lightest range is a pair. Take the single dword, and only where it is idle. "
            "Then place the widest range first: it must start at a multiple of 4.",
            solution="split %n 4 6; spill %1; assign %quad s[4:7]; fill",
        ),
        file="sgpr",
    ),
}


def puzzle(name: str) -> Game:
    """A new game of one of `PUZZLES`."""
    if name not in PUZZLES:
        raise Error(f"there is no puzzle {name!r}. Choose from {', '.join(PUZZLES)}.")
    budget, brief, file, mcpu = PUZZLES[name]
    fn = with_budget(load(f"puzzle_{name}", mcpu), **{f"{file}s": budget})
    return Game(fn, file, brief)
