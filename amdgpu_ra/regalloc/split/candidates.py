"""Grows and prices the region in which a range could have one particular register."""

from math import inf

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.regalloc.split.events import Border, Outcome
from amdgpu_ra.regalloc.split.placement import SpillPlacement
from amdgpu_ra.regalloc.split.prologue import after_prologue
from amdgpu_ra.regalloc.split.uses import UseBlock, Uses
from amdgpu_ra.target.registers import PhysReg

GROWTH_BUDGET = 10_000
_BATCH = 8


class Landmarks:
    """What every candidate for one range needs to know about a block, looked up once."""

    def __init__(self, uses: Uses) -> None:
        self.uses, self.editor = uses, uses.editor
        self.bundles = self.editor.cfg.edge_bundles
        self._points: dict[int, tuple[Slot, Slot, Slot]] = {}

    def points(self, block: int) -> tuple[Slot, Slot, Slot]:
        """The block's start, and the first and last places where a copy can go."""
        if block not in self._points:
            slots = self.editor.slots
            first = after_prologue(self.editor, block)
            start = slots.start(block)
            last = slots.first_terminator(block).base
            self._points[block] = start, first.base if first.instruction else start, last
        return self._points[block]


class Candidate:
    """With no register, this is the *compact* region: the uses, and as little else as can be."""

    def __init__(self, landmarks: Landmarks, register: PhysReg | None) -> None:
        self.register, self._marks = register, landmarks
        self._uses, self._editor = landmarks.uses, landmarks.editor
        self.placement = SpillPlacement(self._editor, landmarks.bundles)
        self.cost = 0
        """The summed frequency of the copies that it needs."""
        self.region: frozenset[int] = frozenset()
        self.through: list[int] = []
        """The blocks without uses that the search reached."""
        self._borders: list[tuple[Border, Border]] = []
        self._clashes: dict[int, tuple[Slot, Slot] | None] = {}

    def clash(self, block: int) -> tuple[Slot, Slot] | None:
        if self.register and block not in self._clashes:
            self._clashes[block] = self._uses.allocation.matrix.extent(self.register, block)
        return self._clashes.get(block)

    def evaluate(self, bound: float = inf) -> Outcome:
        for use in self._uses.blocks:
            if not self._weigh_use_block(use):
                return Outcome.PROLOGUE
            if self.cost >= bound:
                return Outcome.COSTLIER
        for use, borders in zip(self._uses.blocks, self._borders, strict=True):
            self.placement.constrain(use.block, *borders)
        if failure := self._grow():
            return failure
        self.region = self.placement.in_register()
        if not self.region:
            return Outcome.NO_REGION
        self.cost += self._border_copies()
        return Outcome.CHEAPEST if self.cost < bound else Outcome.COSTLIER

    def _weigh_use_block(self, use: UseBlock) -> bool:
        """A block with uses wants the register at both ends, unless something is in the way."""
        leaves_value = use.live_out and use.last.entry.code.opcode.name != "IMPLICIT_DEF"
        entry = Border.REGISTER if use.live_in else Border.ANYWHERE
        exit = Border.REGISTER if leaves_value else Border.ANYWHERE
        if clash := self.clash(use.block):
            start, first_point, last_point = self._marks.points(use.block)
            since, until = clash
            if use.live_in and since < use.first:
                entry = Border.MUST_LEAVE if since <= start else Border.MEMORY
                if use.first.entry.base < first_point:
                    return False
            if use.live_out and (until >= last_point or until > use.last):
                exit = Border.MUST_LEAVE if until >= last_point else Border.MEMORY
            copy_in = use.live_in and (since < use.first or since < use.last)
            copy_out = use.live_out and (until >= last_point or until > use.first)
            self.cost += (copy_in + copy_out) * self._editor.frequencies[use.block]
        self._borders.append((entry, exit))
        return True

    def _grow(self) -> Outcome | None:
        """Bring in the blocks without uses, outward from the bundles that want the register."""
        waiting, budget = set(self._uses.through), GROWTH_BUDGET
        won = self.placement.first_votes()
        while True:
            reached = []
            for bundle in won:
                blocks = self._marks.bundles.blocks[bundle]
                if (budget := budget - len(blocks)) <= 0:
                    return Outcome.TOO_LARGE
                reached += [block for block in blocks if block in waiting]
                waiting.difference_update(blocks)
            if not reached:
                return None
            self.through += reached
            if self.register is None:
                self._discourage(reached)
            elif not self._weigh_through_blocks(reached):
                return Outcome.PROLOGUE
            won = self.placement.settle()

    def _discourage(self, blocks: list[int]) -> None:
        loop_of = self._editor.cfg.loop_of
        loop = loop_of.get(blocks[0])
        one_loop = loop and loop.header == blocks[0] and all(loop_of.get(b) is loop for b in blocks)
        if one_loop and len(blocks) > 1 and self._uses.looks_like_loop_counter():
            return  # A loop counter is better off in a register all the way round.
        for block in blocks:
            self.placement.constrain(block, Border.MEMORY, Border.MEMORY, strength=2)

    def _weigh_through_blocks(self, blocks: list[int]) -> bool:
        """LLVM hands these over eight at a time, and the order decides which bundle votes first."""
        free: list[int] = []
        hindered: list[tuple[int, Border, Border]] = []
        for block in blocks:
            if clash := self.clash(block):
                start, first_point, last_point = self._marks.points(block)
                if self._editor.slots.following(start.entry).base < first_point:
                    return False
                entry = Border.MUST_LEAVE if clash[0] <= start else Border.MEMORY
                hindered.append(
                    (block, entry, Border.MUST_LEAVE if clash[1] >= last_point else Border.MEMORY)
                )
            else:
                free.append(block)
            if len(hindered) == _BATCH:
                self._hand_over(hindered, [])
            if len(free) == _BATCH:
                self._hand_over([], free)
        self._hand_over(hindered, free)
        return True

    def _hand_over(self, hindered: list[tuple[int, Border, Border]], free: list[int]) -> None:
        for constraint in hindered:
            self.placement.constrain(*constraint)
        for block in free:
            self.placement.link(block)
        hindered.clear()
        free.clear()

    def _border_copies(self) -> int:
        """A copy wherever a block did not get its wish, or the value changes place in passing."""
        frequencies, ends, total = self._editor.frequencies, self._marks.bundles.of, 0
        for use, borders in zip(self._uses.blocks, self._borders, strict=True):
            for live, bundle, border in zip(
                (use.live_in, use.live_out), ends[use.block], borders, strict=True
            ):
                if live and (bundle in self.region) != (border is Border.REGISTER):
                    total += frequencies[use.block]
        for block in self.through:
            inside = (ends[block][0] in self.region) + (ends[block][1] in self.region)
            if inside == 1 or (inside == 2 and self.clash(block)):
                total += inside * frequencies[block]
        return total
