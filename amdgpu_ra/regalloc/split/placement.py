"""Spill placement: on which edges should a value be in a given register?

An *edge bundle* joins a block's exit with the entries of all its successors, and so on, since a
copy cannot go on an edge: the value is in the register on all of a bundle's edges, or on none.
Blocks push the bundles at their ends one way or the other, as hard as they are hot. Each bundle
then follows the stronger side, its neighbours included, until none changes its mind.
"""

from dataclasses import dataclass, field
from math import inf

from amdgpu_ra.analysis.cfg import EdgeBundles
from amdgpu_ra.regalloc.editor import Editor
from amdgpu_ra.regalloc.policies import Policies
from amdgpu_ra.regalloc.split.events import Border, Constraint, Link, Placement, Vote

CROWDED_BUNDLE = 100


@dataclass(slots=True)
class Node:
    """One edge bundle's leanings."""

    for_register: float = 0
    against: float = 0
    links: dict[int, float] = field(default_factory=dict)
    value: int = 0


class SpillPlacement:
    def __init__(self, editor: Editor, bundles: EdgeBundles, policies: Policies) -> None:
        self._bundles, self._policies = bundles, policies
        self._frequencies, self._once = editor.frequencies, editor.frequencies[0]
        self._threshold = max(1, (self._once + (1 << 12)) >> 13)
        self._nodes: dict[int, Node] = {}
        self._unsettled: dict[int, None] = {}
        self._steps: list[Constraint | Link | Vote] = []

    def _activate(self, bundle: int) -> Node:
        self._unsettled[bundle] = None
        if (node := self._nodes.get(bundle)) is None:
            crowded = len(self._bundles.blocks[bundle]) > CROWDED_BUNDLE
            node = self._nodes[bundle] = Node(0, self._once >> 4 if crowded else 0, {})
        return node

    def constrain(self, block: int, entry: Border, exit: Border, strength: int = 1) -> None:
        frequency = strength * self._frequencies[block]
        self._steps.append(Constraint(block, entry, exit, frequency / self._once))
        for bundle, border in zip(self._bundles.of[block], (entry, exit), strict=True):
            if border is Border.REGISTER:
                self._activate(bundle).for_register += frequency
            elif border is not Border.ANYWHERE:
                self._activate(bundle).against += frequency if border is Border.MEMORY else inf

    def link(self, block: int) -> None:
        one, other = self._bundles.of[block]
        if one != other:
            self._steps.append(Link(block, self._frequencies[block] / self._once))
            for here, there in ((one, other), (other, one)):
                links = self._activate(here).links
                links[there] = links.get(there, 0) + self._frequencies[block]

    def vote(self, bundle: int) -> bool:
        """Let a bundle follow the stronger side. True if it joins or leaves the register."""
        node, nodes = self._nodes[bundle], self._nodes
        neighbours = [(frequency, nodes[other].value) for other, frequency in node.links.items()]
        pro, con = self._policies.tally(node.for_register, node.against, neighbours)
        before = node.value
        node.value = (
            -1 if con >= pro + self._threshold else 1 if pro >= con + self._threshold else 0
        )
        if node.value != before:
            self._steps.append(Vote(bundle, pro / self._once, con / self._once, node.value))
        if (before > 0) == (node.value > 0):
            return False
        for neighbour in node.links:
            if nodes[neighbour].value != node.value:
                self._unsettled[neighbour] = None
        return True

    def first_votes(self) -> list[int]:
        """Gives the bundles that want the register."""
        for bundle in sorted(self._nodes):
            self.vote(bundle)
        return sorted(self.in_register())

    def settle(self) -> list[int]:
        """Vote until nothing changes. Gives the bundles that came over to the register."""
        won = []
        for _ in range(10 * len(self._bundles.blocks)):
            if not self._unsettled:
                break
            bundle, _none = self._unsettled.popitem()
            if self.vote(bundle) and self._nodes[bundle].value > 0:
                won.append(bundle)
        return won

    def in_register(self) -> frozenset[int]:
        return frozenset(bundle for bundle, node in self._nodes.items() if node.value > 0)

    def record(self) -> Placement:
        return Placement(self._bundles.of, tuple(self._steps), self.in_register())
