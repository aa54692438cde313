"""Liveness and pressure in SSA form."""

import pytest

import amdgpu_ra as ra
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.views.rows import Rows
from tools import oracle


def test_an_input_is_live_to_the_end_of_its_block_and_not_at_the_phi():
    rows = Rows(ra.load("recurrence.ssa"))
    assert str(rows.liveness.intervals[rows.fn.register("zero")].main) == "[64r,96B)"
    assert rows.pressure("vgpr")[4:8] == [4, 3, 4, 4]


@pytest.mark.llvm
@pytest.mark.parametrize("name", ["stencil.ssa", "nbody.ssa"])
def test_llc_agrees_on_intervals_and_on_pressure_away_from_phis(name):
    fn = ra.load(name)
    ours, theirs = oracle.our_analyses(fn), oracle.analyses(fn)
    assert ours["value numbers"] == theirs["value numbers"]
    rows = zip(fn.instructions(), ours["pressure"], theirs["pressure"], strict=True)
    assert {each.opcode.name for each, one, other in rows if one != other} == {"PHI"}


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [("%b, %bb.0", "has no value at its end"), ("%a", "looks like"), ("%bb.0, %a", "looks like")],
)
def test_a_bad_phi_is_refused(inputs, cause):
    text = f"%a:vgpr_32 = V_MOV_B32_e32 0\nbb.1:\n%b:vgpr_32 = PHI {inputs}\nS_ENDPGM 0"
    with pytest.raises(ra.MirError, match=f":3: .*{cause}"):
        Liveness(ra.parse(text))
