"""Grows and prices the region in which a range could have one particular register."""

from functools import cached_property, partial
from math import inf
from typing import NamedTuple

from amdgpu_ra.analysis.slots import Slot
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.memo import Memo
from amdgpu_ra.regalloc.split.events import Border, Outcome, Wishes
from amdgpu_ra.regalloc.split.floor import Island, islands, least_cost
from amdgpu_ra.regalloc.split.interference import NOWHERE, Footprint
from amdgpu_ra.regalloc.split.placement import SpillPlacement
from amdgpu_ra.regalloc.split.prologue import after_prologue
from amdgpu_ra.regalloc.split.uses import UseBlock, Uses
from amdgpu_ra.target.registers import PhysReg

GROWTH_BUDGET = 10_000
MANY_BLOCKS = 32
"""A range that passes through more has a floor put under each region's cost before it is grown."""
_BATCH = 8
_NO_CHANCE = {True: Border.MUST_LEAVE, False: Border.ANYWHERE}


class Candidate(NamedTuple):
    """With no register, this is the *compact* region: the uses, and as little else as can be."""

    register: PhysReg | None
    outcome: Outcome
    cost: float
    """The summed frequency of the copies that it needs."""
    region: Region | None = None


def _first_split_point(editor: Editor, block: int) -> Slot:
    first = after_prologue(editor, block)
    return first.base if first.instruction else editor.slots.start(block)


class Search:
    """Prices one range's candidates. Registers that are in the way alike share one region."""

    def __init__(self, uses: Uses) -> None:
        self.uses, self.editor = uses, uses.editor
        self.interference = uses.allocation.by_block
        self.bundles = self.editor.cfg.edge_bundles
        self.first_split_point = Memo(partial(_first_split_point, self.editor))
        self._too_early = {
            use.block
            for use in uses.blocks
            if use.live_in and use.first.entry.base < self.first_split_point[use.block]
        }
        self._through = sum(1 << block for block in uses.through)
        self._regions: dict[tuple[Wishes, Footprint | None], Region] = {}

    @cached_property
    def _islands(self) -> list[Island]:
        return islands(self.uses)

    def evaluate(self, register: PhysReg | None, bound: float = inf) -> Candidate:
        wishes, cost = [], 0
        taken = self.interference.footprint(register) if register else NOWHERE
        for use in self.uses.blocks:
            entry, exit, copies = self.wishes_of(use, register, taken)
            if use.block in self._too_early and entry in (Border.MEMORY, Border.MUST_LEAVE):
                return Candidate(register, Outcome.PROLOGUE, cost)
            cost += copies * self.editor.frequencies[use.block]
            if cost >= bound:
                return Candidate(register, Outcome.COSTLIER, cost)
            wishes.append((entry, exit))
        if bound < inf and len(self.uses.through) > MANY_BLOCKS:
            least = cost + least_cost(self._islands, tuple(wishes), taken.somewhere)
            if bound <= least < inf:
                return Candidate(register, Outcome.COSTLIER, least)
        key = tuple(wishes), taken.within(self._through) if register else None
        region = self._regions.get(key) or self._regions.setdefault(key, Region(self, *key))
        if region.failure:
            return Candidate(register, region.failure, cost)
        cost += region.cost
        return Candidate(
            register, Outcome.CHEAPEST if cost < bound else Outcome.COSTLIER, cost, region
        )

    def wishes_of(
        self, use: UseBlock, register: PhysReg | None, taken: Footprint
    ) -> tuple[Border, Border, int]:
        """A block with uses wants the register at both ends, unless something is in the way.

        Also gives the copies that it then needs inside, whatever its neighbours decide.
        """
        held_in, held_out = taken.at_entry >> use.block & 1, taken.at_exit >> use.block & 1
        if held_in >= use.live_in and held_out >= use.live_out:  # By far the commonest case.
            return _NO_CHANCE[use.live_in], _NO_CHANCE[use.live_out], use.live_in + use.live_out
        leaves_value = use.live_out and use.last.entry.code.opcode.name != "IMPLICIT_DEF"
        entry = Border.REGISTER if use.live_in else Border.ANYWHERE
        exit = Border.REGISTER if leaves_value else Border.ANYWHERE
        clash = (
            self.interference.extent(register, use.block)
            if register and taken.somewhere >> use.block & 1
            else None
        )
        if clash is None:
            return entry, exit, 0
        since, until = clash
        past_branch = until >= self.interference.last_split_point[use.block]
        if use.live_in and since < use.first:
            at_start = since <= self.editor.slots.start(use.block)
            entry = Border.MUST_LEAVE if at_start else Border.MEMORY
        if use.live_out and (past_branch or until > use.last):
            exit = Border.MUST_LEAVE if past_branch else Border.MEMORY
        copy_in = use.live_in and (since < use.first or since < use.last)
        copy_out = use.live_out and (past_branch or until > use.first)
        return entry, exit, copy_in + copy_out


class Region:
    """The edge bundles on which the value is in the register, once spill placement has settled."""

    def __init__(self, search: Search, wishes: Wishes, footprint: Footprint | None) -> None:
        self._wishes, self._footprint = wishes, footprint
        self._uses, self._editor = search.uses, search.editor
        self._edges, self._first_split_point = search.bundles, search.first_split_point
        self.placement = SpillPlacement(
            self._editor, search.bundles, self._uses.allocation.policies
        )
        self.through: list[int] = []
        """The blocks without uses that the search reached."""
        for use, borders in zip(self._uses.blocks, wishes, strict=True):
            self.placement.constrain(use.block, *borders)
        failure = self._grow()
        self.bundles = self.placement.in_register()
        self.failure = failure or (None if self.bundles else Outcome.NO_REGION)
        self.cost = 0 if self.failure else self._border_copies()

    def _grow(self) -> Outcome | None:
        """Bring in the blocks without uses, outward from the bundles that want the register."""
        waiting, budget = set(self._uses.through), GROWTH_BUDGET
        won = self.placement.first_votes()
        while True:
            reached = []
            for bundle in won:
                blocks = self._edges.blocks[bundle]
                if (budget := budget - len(blocks)) <= 0:
                    return Outcome.TOO_LARGE
                reached += [block for block in blocks if block in waiting]
                waiting.difference_update(blocks)
            if not reached:
                return None
            self.through += reached
            if self._footprint is None:
                self._discourage(reached)
            elif not self._weigh_through_blocks(reached, self._footprint):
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

    def _weigh_through_blocks(self, blocks: list[int], taken: Footprint) -> bool:
        """LLVM hands these over eight at a time, and the order decides which bundle votes first."""
        free: list[int] = []
        hindered: list[tuple[int, Border, Border]] = []
        for block in blocks:
            if taken.somewhere >> block & 1:
                slots = self._editor.slots
                if slots.following(slots.starts[block]).base < self._first_split_point[block]:
                    return False
                entry = Border.MUST_LEAVE if taken.at_entry >> block & 1 else Border.MEMORY
                exit = Border.MUST_LEAVE if taken.at_exit >> block & 1 else Border.MEMORY
                hindered.append((block, entry, exit))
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
        frequencies, ends, total = self._editor.frequencies, self._edges.of, 0
        for use, borders in zip(self._uses.blocks, self._wishes, strict=True):
            for live, bundle, border in zip(
                (use.live_in, use.live_out), ends[use.block], borders, strict=True
            ):
                if live and (bundle in self.bundles) != (border is Border.REGISTER):
                    total += frequencies[use.block]
        taken = self._footprint.somewhere if self._footprint else 0
        for block in self.through:
            inside = (ends[block][0] in self.bundles) + (ends[block][1] in self.bundles)
            if inside == 1 or (inside == 2 and taken >> block & 1):
                total += inside * frequencies[block]
        return total
