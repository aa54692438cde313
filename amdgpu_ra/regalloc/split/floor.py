"""The least that a region could cost. LLVM grows every one; this skips those that cannot win.

Blocks without uses join edge bundles into *islands*. A region leaves an island out, takes all of
it, or has a border in one of its blocks, and each of those has a price that needs no voting.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from amdgpu_ra.regalloc.split.events import Border, Wishes
from amdgpu_ra.regalloc.split.uses import Uses


@dataclass(slots=True, eq=False)
class Island:
    blocks: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    """For each frequency, the blocks that have it, with a bit for each."""
    links: dict[tuple[int, int], int] = field(default_factory=lambda: defaultdict(int))
    """What a border between two bundles costs. It cuts both arms of an `if`."""
    shores: list[tuple[int, int, int]] = field(default_factory=list)
    """The live ends of blocks with uses: a place in the wishes, a side and a frequency."""
    arms: list[tuple[int, int, int]] = field(default_factory=list)
    """Blocks with uses that lie beside a link: a place in the wishes, and both frequencies."""
    weakest_link: float = inf
    """Among those with no such block beside them."""


def islands(uses: Uses) -> list[Island]:
    ends, frequencies = uses.editor.cfg.edge_bundles.of, uses.editor.frequencies
    island_of: dict[int, Island] = {}
    for at, use in enumerate(uses.blocks):
        for side, live in enumerate((use.live_in, use.live_out)):
            if live:
                bundle = ends[use.block][side]
                island = island_of.get(bundle) or _explore(uses, bundle, island_of)
                island.shores.append((at, side, frequencies[use.block]))
        if use.live_in and use.live_out and (link := island.links.pop(ends[use.block], 0)):
            island.arms.append((at, frequencies[use.block], link))
    found = list(dict.fromkeys(island_of.values()))
    for island in found:
        island.weakest_link = min(island.links.values(), default=inf)
    return found


def _explore(uses: Uses, start: int, island_of: dict[int, Island]) -> Island:
    bundles, frequencies = uses.editor.cfg.edge_bundles, uses.editor.frequencies
    island, pending, waiting = island_of.setdefault(start, Island()), [start], set(uses.through)
    while pending:
        for block in waiting.intersection(bundles.blocks[pending.pop()]):
            waiting.remove(block)
            island.blocks[frequencies[block]] |= 1 << block
            entry, exit = bundles.of[block]
            if entry != exit:
                island.links[entry, exit] += frequencies[block]
                pending.append(exit if entry in island_of else entry)
                island_of[pending[-1]] = island
    return island


def least_cost(islands: list[Island], wishes: Wishes, taken: int) -> float:
    """No region's border copies cost less, if the register is `taken` in these blocks."""
    total: float = 0  # It stays an integer, since a float would round such large sums.
    joining = inf
    for island in islands:
        left_out, border = 0, island.weakest_link
        whole = sum(2 * often * (taken & mask).bit_count() for often, mask in island.blocks.items())
        for at, side, often in island.shores:
            if wishes[at][side] is Border.REGISTER:
                left_out += often
            else:
                whole += often
        for at, often, link in island.arms:
            # If it wants the same at both ends, a border here disappoints it at one.
            border = min(border, link + often * (wishes[at].count(Border.REGISTER) != 1))
        entered = min(whole, border)
        total += min(left_out, entered)
        joining = min(joining, max(entered - left_out, 0))
    return total + joining  # A region is not empty, so it enters some island.
