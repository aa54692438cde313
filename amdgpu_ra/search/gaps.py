"""Gaps: the ways in which one part can be out of its register at a given point.

A gap is a set of reloads, with stores on every path from a write to one of them. Any set of gaps is
therefore right, and liveness alone says which points they free.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from amdgpu_ra.analysis.points import stretch
from amdgpu_ra.ir.instruction import VirtReg
from amdgpu_ra.search.parts import Layout, Part

Sites = frozenset[int]
"""Numbers of entries. A reload goes before its entry, and a store after."""


@dataclass(frozen=True, slots=True, eq=False)
class Gap:
    part: Part
    reloads: Sites
    stores: Sites
    freed: int
    """The mask of where the part is live, but needs no register."""
    recomputes: bool = False
    """Its "reloads" run the part's source again, and it has no stores."""

    def inputs(self) -> list[VirtReg]:
        """What must be in a register at each reload."""
        operands = self.part.source.code.regs[1:] if self.recomputes and self.part.source else ()
        return [each.reg for each in operands if isinstance(each.reg, VirtReg)]


class Store(Enum):
    AT_WRITES = auto()
    AFTER_LOOPS = auto()
    IN_THIS_BLOCK = auto()


class GapFinder:
    """Finds the gaps of one part. With `moving`, spill code may leave the blocks that name it."""

    def __init__(self, layout: Layout, part: Part, moving: bool) -> None:
        self._layout, self._part, self._moving = layout, part, moving
        self._cfg, self._starts = layout.cfg, layout.points.block_starts
        self._entries = layout.points.entries
        self._found: dict[tuple[int, int], list[Gap]] = {}
        self._gaps: dict[tuple[Sites, Sites | None], Gap] = {}

    def at(self, point: int) -> list[Gap]:
        block = self._entries[point // 2].block
        references = self._part.references.get(block, [])
        following = bisect_left(references, ((point + 1) // 2,))
        if (block, following) not in self._found:
            self._found[block, following] = list(dict.fromkeys(self._between(block, following)))
        return [gap for gap in self._found[block, following] if gap.freed >> point & 1]

    def _between(self, block: int, following: int) -> Iterator[Gap]:
        """The gaps that begin after `following` references of a block."""
        references = self._part.references.get(block, [])
        if following < len(references):
            if references[following].at not in self._part.reads:
                return
            choices = [frozenset([references[following].at])]
        else:
            choices = [self._late_reloads(block)]
            choices += [frozenset([self._layout.bottoms[block]])] * self._moving
        for reloads in choices:
            if any(self._block_before(at) in self._layout.closed for at in reloads):
                continue
            source = self._part.source
            if source and all(self._layout.can_recompute(source, at) for at in reloads):
                yield self._gap(reloads, None, block, following)
            for where in Store if self._moving and not source else [Store.AT_WRITES]:
                yield self._gap(reloads, self._stores(reloads, where, block), block, following)

    def _gap(self, reloads: Sites, stores: Sites | None, block: int, following: int) -> Gap:
        part, key = self._part, (reloads, stores)
        if key not in self._gaps:
            references = part.references.get(block, [])
            if 0 < following < len(references):
                at, writes = references[following - 1]
                freed = stretch(2 * at + 1 + writes, 2 * references[following].at)
            else:
                freed = ~self._needed(reloads, stores or frozenset())
            freed &= part.live
            self._gaps[key] = Gap(part, reloads, stores or frozenset(), freed, stores is None)
        return self._gaps[key]

    def _block_before(self, at: int) -> int:
        return self._entries[at - 1].block

    def _is_live_in(self, block: int) -> bool:
        return bool(self._part.live >> self._starts[block] & 1)

    def _live_predecessors(self, block: int) -> list[int]:
        live, starts = self._part.live, self._starts
        return [each for each in self._cfg.predecessors[block] if live >> starts[each + 1] - 1 & 1]

    def _late_reloads(self, start: int) -> Sites:
        """From a block's end, go on to each next read, but stop short of a loop that has one."""
        references = self._part.references
        reloads, pending, seen = set(), [start], {start}
        while pending:
            block = pending.pop()
            successors = list(filter(self._is_live_in, self._cfg.successors[block]))
            if self._moving and any(self._enters_busy_loop(block, each) for each in successors):
                reloads.add(self._layout.bottoms[block])
                continue
            for each in successors:
                if each in references:
                    reloads.add(references[each][0].at)
                elif each not in seen:
                    seen.add(each)
                    pending.append(each)
        return frozenset(reloads)

    def _enters_busy_loop(self, outside: int, inside: int) -> bool:
        loop = self._cfg.loop_of.get(inside)
        if loop is None or outside in loop.blocks:
            return False
        return any(block in loop.blocks for block in self._part.references)

    def _stores(self, reloads: Sites, where: Store, home: int) -> Sites:
        """Go back from each reload until every path has met a store."""
        stores, seen = set(), set()
        pending = [(self._block_before(at), at) for at in reloads]
        while pending:
            block, stop = pending.pop()
            references = self._part.references.get(block, ())
            if writes := [at for at, writes in references if writes and at < stop]:
                stores.add(writes[-1])
            elif block not in seen:
                seen.add(block)
                before = self._live_predecessors(block)
                if block not in self._layout.closed and (
                    (where is Store.IN_THIS_BLOCK and block == home)
                    or (where is Store.AFTER_LOOPS and self._follows_writing_loop(block, before))
                ):
                    stores.add(self._layout.tops[block])
                else:
                    pending += [(each, len(self._entries)) for each in before]
        return frozenset(stores)

    def _follows_writing_loop(self, block: int, predecessors: list[int]) -> bool:
        return any(
            loop
            and block not in loop.blocks
            and any(self._entries[at].block in loop.blocks for at in self._part.writes)
            for loop in map(self._cfg.loop_of.get, predecessors)
        )

    def _needed(self, reloads: Sites, stores: Sites) -> int:
        """Liveness, with each reload as a write and each store as a read."""
        part, entries, starts = self._part, self._entries, self._starts
        births: dict[int, list[int]] = {}
        needed = 0
        for at in part.writes:
            births.setdefault(entries[at].block, []).append(2 * at + 1)
            needed |= 3 << 2 * at
        for at in reloads:
            births.setdefault(self._block_before(at), []).append(2 * at)
        # Each is a block, the point that the value must last until, and the last that may make it.
        pending = [(entries[at].block, 2 * at + 1, 2 * at) for at in part.reads]
        pending += [(entries[at].block, 2 * at + 2, 2 * at + 1) for at in stores]
        seen = set()
        while pending:
            block, stop, latest = pending.pop()
            birth = max((each for each in births.get(block, ()) if each <= latest), default=None)
            needed |= stretch(starts[block] if birth is None else birth, stop)
            if birth is None and block not in seen:
                seen.add(block)
                for each in self._live_predecessors(block):
                    pending.append((each, starts[each + 1], starts[each + 1]))
        return needed
