from itertools import pairwise

import pytest

import amdgpu_ra as ra
from amdgpu_ra.views.cfg_layout import NODE_HEIGHT, NODE_WIDTH, layout

IRREDUCIBLE_WITH_A_DEAD_BLOCK = """
bb.0:
  S_CBRANCH_SCC1 %bb.2, implicit undef $scc
bb.1:
  S_NOP 0
bb.2:
  S_CBRANCH_SCC1 %bb.1, implicit undef $scc
bb.3:
  S_ENDPGM 0
bb.4:
  S_BRANCH %bb.3
"""


def points_along(edge):
    for (x0, y0), (x1, y1) in pairwise(edge.points):
        for step in range(41):
            yield x0 + (x1 - x0) * step / 40, y0 + (y1 - y0) * step / 40


@pytest.mark.parametrize("name", ["saxpy", "nbody", "reduction", "divergent_loop", None])
def test_every_edge_is_drawn_inside_the_picture_and_crosses_no_block(name):
    fn = ra.load(name) if name else ra.parse(IRREDUCIBLE_WITH_A_DEAD_BLOCK)
    drawn = layout(fn)
    assert len({(node.x, node.y) for node in drawn.nodes}) == len(fn.blocks)
    assert [(edge.source, edge.target) for edge in drawn.edges] == [
        (block.index, target) for block in fn.blocks for target in block.successors
    ]
    for edge in drawn.edges:
        assert edge.is_back == (drawn.nodes[edge.target].y <= drawn.nodes[edge.source].y)
        for x, y in points_along(edge):
            assert 0 <= x <= drawn.width
            assert 0 <= y <= drawn.height
            for node in drawn.nodes:
                assert abs(x - node.x) > NODE_WIDTH / 2 or abs(y - node.y) > NODE_HEIGHT / 2 - 1e-9
