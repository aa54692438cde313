"""The control-flow graph: order, dominators and loops. Blocks go by their indexes.

Block A *dominates* B if every path from the entry to B passes A. A *loop* is a header, and the
blocks that it dominates and that can get back to it.
"""

from dataclasses import dataclass
from functools import cached_property

from amdgpu_ra.ir.function import Function


@dataclass(slots=True, eq=False)
class Loop:
    header: int
    blocks: set[int]
    """All of its blocks, those of inner loops too."""
    parent: Loop | None = None
    depth: int = 1


class EdgeBundles:
    """Groups of edges that share a block's exit or entry, so that no copy can tell them apart."""

    def __init__(self, successors: list[list[int]]) -> None:
        leader = list(range(2 * len(successors)))  # Entry and exit of each block, in turn.

        def find(end: int) -> int:
            while leader[end] != end:
                leader[end] = leader[leader[end]]
                end = leader[end]
            return end

        for block, targets in enumerate(successors):
            for target in targets:
                low, high = sorted((find(2 * block + 1), find(2 * target)))
                leader[high] = low
        numbers: dict[int, int] = {}
        ends = [numbers.setdefault(find(end), len(numbers)) for end in range(len(leader))]
        self.of = tuple(zip(ends[::2], ends[1::2], strict=True))
        """For each block, the bundles at its entry and its exit."""
        self.blocks: list[list[int]] = [[] for _ in numbers]
        for block, pair in enumerate(self.of):
            for bundle in set(pair):
                self.blocks[bundle].append(block)


class ControlFlow:
    def __init__(self, fn: Function) -> None:
        self.successors = [list(block.successors) for block in fn.blocks]
        self.predecessors: list[list[int]] = [[] for _ in fn.blocks]
        for block, successors in enumerate(self.successors):
            for successor in successors:
                self.predecessors[successor].append(block)
        self.order = self._reverse_postorder()
        """The reachable blocks, each before its successors except round a loop."""
        self.rank = {block: rank for rank, block in enumerate(self.order)}
        self.dominator: dict[int, int] = {}
        """Each block's immediate dominator. The entry is its own."""
        self._find_dominators()
        self.loop_of: dict[int, Loop] = {}
        """Each block's innermost loop."""
        self.loops = self._find_loops()
        """Outer loops come before those inside them."""

    def _reverse_postorder(self) -> list[int]:
        finished, seen, stack = [], {0}, [(0, iter(self.successors[0]))]
        while stack:
            successor = next((each for each in stack[-1][1] if each not in seen), None)
            if successor is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(successor)
                stack.append((successor, iter(self.successors[successor])))
        return finished[::-1]

    def _find_dominators(self) -> None:
        self.dominator[0] = 0
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                nearest, *others = (p for p in self.predecessors[block] if p in self.dominator)
                for other in others:
                    nearest = self.common_dominator(nearest, other)
                changed |= self.dominator.get(block) != nearest
                self.dominator[block] = nearest

    def common_dominator(self, one: int, other: int) -> int:
        if one not in self.rank or other not in self.rank:
            return one if one in self.rank else other
        while one != other:
            if self.rank[one] > self.rank[other]:
                one = self.dominator[one]
            else:
                other = self.dominator[other]
        return one

    def dominates(self, one: int, other: int) -> bool:
        return self.common_dominator(one, other) == one

    @cached_property
    def frontier(self) -> list[set[int]]:
        """For each block, the joins where paths through it first meet paths that avoid it."""
        frontier: list[set[int]] = [set() for _ in self.successors]
        for join in self.order:
            for block in self.predecessors[join]:
                while block in self.rank and block != self.dominator[join]:
                    if join in frontier[block]:
                        break
                    frontier[block].add(join)
                    block = self.dominator[block]
        return frontier

    @cached_property
    def edge_bundles(self) -> EdgeBundles:
        return EdgeBundles(self.successors)

    def _find_loops(self) -> list[Loop]:
        loops = []
        for header in self.order:
            pending = [
                block
                for block in self.predecessors[header]
                if self.rank.get(block, -1) >= self.rank[header] and self.dominates(header, block)
            ]
            if not pending:
                continue
            parent = self.loop_of.get(header)
            loop = Loop(header, {header}, parent, parent.depth + 1 if parent else 1)
            while pending:
                block = pending.pop()
                if block not in loop.blocks and block in self.rank:
                    loop.blocks.add(block)
                    pending += self.predecessors[block]
            self.loop_of |= dict.fromkeys(loop.blocks, loop)
            loops.append(loop)
        return loops

    def loop_depth(self, block: int) -> int:
        return self.loop_of[block].depth if block in self.loop_of else 0

    def exits_loop(self, block: int) -> bool:
        loop = self.loop_of.get(block)
        return loop is not None and not loop.blocks.issuperset(self.successors[block])
