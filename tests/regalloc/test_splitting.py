"""Each kind of split, on a function small enough to work by hand."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.explain.difference import first_difference
from amdgpu_ra.regalloc.policies import never_split
from amdgpu_ra.regalloc.split.events import LocalSplitWeighed, RegionSplitWeighed, Split
from amdgpu_ra.verify.checker import find_faults
from tools import oracle

# The example, its GPU and budget, and the splits that it gets.
EXAMPLES = [
    ("bursts", "gfx906", 3, ["local", "local"]),
    ("changing_seats", "gfx906", 2, ["local"]),
    ("two_moves", "gfx906", 2, ["local"]),
    ("one_wait", "gfx908", 4, ["instruction"]),
    ("three_blocks", "gfx906", 3, ["block"]),
    ("two_loops", "gfx906", 3, ["region"]),
    ("rare_path", "gfx906", 3, ["region"]),
    ("hint_taken", "gfx906", None, ["hint"]),
]
each_example = pytest.mark.parametrize(
    ("name", "mcpu", "vgprs", "kinds"), EXAMPLES, ids=[each[0] for each in EXAMPLES]
)


def allocated(name, vgprs=3, mcpu="gfx906", **rules):
    return ra.allocate(ra.load(name, mcpu), vgprs=vgprs, policies=ra.Policies(**rules))


def blocks_with(result, opcode):
    blocks = result.after.blocks
    return [b.index for b in blocks for each in b.instructions if opcode in each.opcode.name]


@each_example
def test_the_split_happens_and_keeps_every_value(name, mcpu, vgprs, kinds):
    result = allocated(name, vgprs, mcpu)
    assert [each.kind for each in result.trace.of(Split)] == kinds
    assert find_faults(result.before, result.after) == []


@pytest.mark.llvm
@each_example
def test_the_split_is_llvms(name, mcpu, vgprs, kinds):
    result = allocated(name, vgprs, mcpu)
    assert first_difference(result.after, oracle.allocated(result.before)) is None


@pytest.mark.llvm
@pytest.mark.parametrize(("name", "vgprs"), [("transpose", 16), ("nbody", 32), ("nbody", 26)])
def test_the_squeezed_kernels_of_the_chapters_are_llvms(name, vgprs):
    result = allocated(name, vgprs)
    assert first_difference(result.after, oracle.allocated(result.before)) is None


def test_a_burst_of_reads_shares_one_reload():
    assert allocated("bursts").tallies["reloads"].number == 1
    assert allocated("bursts", may_split=never_split).tallies["reloads"].number == 5


def test_a_window_is_weighed_with_its_copy():
    chosen = allocated("bursts").trace.of(LocalSplitWeighed)[0].chosen
    assert (chosen.first, chosen.last, chosen.obstacle) == (3, 5, 0)
    assert chosen.estimate == pytest.approx(4 / (48 + 400))


def test_a_copy_can_make_spilling_needless():
    result = allocated("changing_seats", 2)
    assert (result.copies, result.spills) == (1, 0)


@pytest.mark.parametrize(
    ("name", "costs", "region"), [("two_loops", 2, {2}), ("rare_path", 4, {1, 2})]
)
def test_a_region_puts_the_reload_in_the_cold_block(name, costs, region):
    result = allocated(name)
    (weighed,) = result.trace.of(RegionSplitWeighed)
    assert weighed.placement.in_register == region
    assert min(each.cost for each in weighed.options) == pytest.approx(costs)
    assert blocks_with(result, "RESTORE") == [2]


def test_a_split_round_a_hint_takes_the_copies_out_of_the_loop():
    assert blocks_with(allocated("hint_taken"), "COPY") == [0]
    assert blocks_with(allocated("hint_taken", may_split=never_split), "COPY") == [1, 1]


@pytest.mark.parametrize(
    ("name", "rule"),
    [("bursts", {"window_weight": lambda *_: 0}), ("two_loops", {"tally": lambda *_: (0, 1e30)})],
)
def test_a_replaced_rule_steers_the_split(name, rule):
    result = allocated(name, **rule)
    assert result.trace.of(Split) == []
    assert find_faults(result.before, result.after) == []
