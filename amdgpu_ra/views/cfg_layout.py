"""Where to draw a control-flow graph's blocks and edges. It draws nothing itself.

Blocks sit in rows, each below the blocks that lead to it except round a loop. An edge to the next
row is a straight line. A longer one runs down a track on the nearer side of the blocks, and one
that goes back runs up a track to their left, so no edge crosses a block.

Columns and rows are 1 apart, and y grows downwards. Scale each axis as you please.
"""

from dataclasses import dataclass

from amdgpu_ra.analysis.cfg import ControlFlow
from amdgpu_ra.ir.function import CERTAIN, Function

NODE_WIDTH = 0.8
NODE_HEIGHT = 0.5
TRACK_SPACING = 0.14
MARGIN = 0.1

Point = tuple[float, float]
Link = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Node:
    block: int
    x: float
    """Its centre. It is `NODE_WIDTH` by `NODE_HEIGHT`."""
    y: float
    loop_depth: int


@dataclass(frozen=True, slots=True)
class Edge:
    source: int
    target: int
    probability: float
    is_back: bool
    points: tuple[Point, ...]
    """A line from the bottom of the source to the top of the target."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Everything lies between (0, 0) and (`width`, `height`)."""

    nodes: tuple[Node, ...]
    """By block index."""
    edges: tuple[Edge, ...]
    width: float
    height: float


def layout(fn: Function) -> Layout:
    cfg = ControlFlow(fn)
    row = _rows(cfg)
    column = _columns(cfg, row)
    links = [(block.index, target) for block in fn.blocks for target in block.successors]
    long = [link for link in links if row[link[1]] != row[link[0]] + 1]
    right = [link for link in long if row[link[1]] > row[link[0]] and column[link[0]] >= 0]
    left = sorted(set(long) - set(right))
    tracks = _tracks(left, row, column, -1) | _tracks(right, row, column, 1)

    sides = [x + side * NODE_WIDTH / 2 for x in column.values() for side in (-1, 1)]
    shift = MARGIN - min([*sides, *tracks.values()])
    nodes = tuple(
        Node(block, column[block] + shift, row[block] + 0.5, cfg.loop_depth(block))
        for block in range(len(fn.blocks))
    )
    edges = []
    for source, target in links:
        track = tracks[source, target] + shift if (source, target) in tracks else None
        is_back = row[target] <= row[source]
        points = _route(nodes[source], nodes[target], track)
        probability = fn.blocks[source].successors[target] / CERTAIN
        edges.append(Edge(source, target, probability, is_back, points))
    width = max([*sides, *tracks.values()]) + shift + MARGIN
    return Layout(nodes, tuple(edges), width, max(row.values()) + 1)


def _rows(cfg: ControlFlow) -> dict[int, int]:
    """The longest way down to each block. What follows a loop goes below all of that loop."""
    row: dict[int, int] = {}
    for block in _loops_kept_together(cfg):
        above = [each for each in cfg.predecessors[block] if each in row]
        for predecessor in list(above):
            loop = cfg.loop_of.get(predecessor)
            while loop and block not in loop.blocks:
                above += [each for each in loop.blocks if each in row]
                loop = loop.parent
        row[block] = max((row[each] + 1 for each in above), default=0)
    below = max(row.values()) + 1
    unreachable = [block for block in range(len(cfg.successors)) if block not in row]
    return row | {block: below + at for at, block in enumerate(unreachable)}


def _loops_kept_together(cfg: ControlFlow) -> list[int]:
    def path(block: int) -> list[int]:
        ranks, loop = [cfg.rank[block]], cfg.loop_of.get(block)
        while loop:
            ranks.append(cfg.rank[loop.header])
            loop = loop.parent
        return ranks[::-1]

    return sorted(cfg.order, key=path)


def _columns(cfg: ControlFlow, row: dict[int, int]) -> dict[int, float]:
    """Centre each row, with its blocks in the order of the blocks that lead to them."""
    rows: dict[int, list[int]] = {}
    for block in sorted(row):
        rows.setdefault(row[block], []).append(block)
    column: dict[int, float] = {}

    def pull(block: int) -> float:
        above = [column[each] for each in cfg.predecessors[block] if each in column]
        return sum(above) / len(above) if above else 0

    for _, blocks in sorted(rows.items()):
        for at, block in enumerate(sorted(blocks, key=pull)):
            column[block] = at - (len(blocks) - 1) / 2
    return column


def _tracks(
    links: list[Link], row: dict[int, int], column: dict[int, float], side: int
) -> dict[Link, float]:
    """The x of each link's track. Short links go first, so longer ones pass outside them."""
    reach: dict[int, float] = {}
    for block, x in column.items():
        reach[row[block]] = max(reach.get(row[block], 0), side * x + NODE_WIDTH / 2)
    tracks = {}
    for source, target in sorted(links, key=lambda link: abs(row[link[0]] - row[link[1]])):
        if row[target] <= row[source]:
            passed = range(row[target], row[source] + 1)
        else:
            passed = range(row[source] + 1, row[target])
        x = max(reach[each] for each in passed) + TRACK_SPACING
        reach.update(dict.fromkeys(passed, x))
        tracks[source, target] = side * x
    return tracks


def _route(source: Node, target: Node, track: float | None) -> tuple[Point, ...]:
    bottom, top = source.y + NODE_HEIGHT / 2, target.y - NODE_HEIGHT / 2
    if track is None:
        return (source.x, bottom), (target.x, top)
    port = NODE_WIDTH * (-0.3 if track < source.x else 0.3)
    below, above = bottom + 0.12, top - 0.2
    return (
        (source.x + port, bottom),
        (source.x + port, below),
        (track, below),
        (track, above),
        (target.x + port, above),
        (target.x + port, top),
    )
