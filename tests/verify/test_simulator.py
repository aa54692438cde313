"""The simulator on tiny functions: each kind of instruction, and each error."""

import numpy as np
import pytest

import amdgpu_ra as ra
from amdgpu_ra.verify.simulator import SimulationError

LANES = np.arange(64)
ONE, TWO = 0x3F800000, 0x40000000
ADDRESS = "undef %p.sub0:vreg_64 = V_LSHLREV_B32_e32 2, $vgpr0; %p.sub1 = V_MOV_B32_e32 0"


def run(code, mcpu="gfx906", **options):
    fn = ra.parse(code.replace("; ", "\n") + "\nS_ENDPGM 0", mcpu=mcpu)
    return ra.simulate(fn, **options)


def run_with_slot(code, **options):
    """A bare body cannot declare a stack object, so one is added to its envelope."""
    fn = ra.parse("S_NOP 0\nS_ENDPGM 0", mcpu="gfx90a")
    fn.fields["stack"] = [{"id": "0", "type": "spill-slot", "size": "4", "alignment": "4"}]
    return ra.simulate(
        ra.parse(ra.write(fn).replace("S_NOP 0", code.replace("; ", "\n    "))), **options
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("V_SUB_U32_e32 3, $vgpr0", 3 - LANES),
        ("V_ASHRREV_I32_e64 1, -8", -4),
        ("V_MUL_HI_U32_e64 -1, -1", -2),
        ("V_MIN_I32_e32 -1, $vgpr0", -1),
        ("V_MIN_U32_e32 -1, $vgpr0", LANES),
        ("V_BFE_U32_e64 $vgpr0, 1, 2", LANES >> 1 & 3),
        ("V_MBCNT_LO_U32_B32_e64 -1, 0", np.minimum(LANES, 32)),
        (f"V_ADD_F32_e64 1, {ONE}, 0, {TWO}, 0, 0", ONE),
        (f"V_MUL_F32_e64 0, {TWO}, 0, {TWO}, 1, 0", ONE),
        (f"V_CVT_I32_F32_e64 1, {TWO}, 0, 0", -2),
    ],
)
def test_vector_arithmetic(code, expected):
    assert (run(f"%r:vgpr_32 = {code}").register("%r", np.int32) == expected).all()


@pytest.mark.parametrize(
    ("code", "value", "scc"),
    [
        ("S_ADD_U32 -1, 2", 1, True),
        ("S_ADD_I32 -1, 2", 1, False),
        ("S_ADD_I32 2147483647, 1", -(2**31), True),
        ("S_SUB_U32 1, 2", -1, True),
        ("S_ASHR_I32 -8, 1", -4, True),
        ("S_ANDN2_B32 6, 7", 0, False),
        ("S_MIN_I32 -1, 2", -1, True),
        ("S_MUL_I32 -3, 2", -6, None),
    ],
)
def test_scalar_arithmetic(code, value, scc):
    result = run(f"%r:sreg_32 = {code}")
    assert (result.register("%r", np.int32), result.scc) == (value, scc)


@pytest.mark.parametrize("mcpu", ["gfx906", "gfx1030"])
def test_inactive_lanes_compare_false_and_are_not_written(mcpu):
    result = run(
        "V_CMP_GT_U32_e32 2, $vgpr0; %r:vgpr_32 = V_CNDMASK_B32_e32 9, $vgpr0", mcpu, exec=6
    )
    assert result.vcc == 2
    assert result["%r"][:4].tolist() == [None, 1, 9, None]


def test_a_mask_is_defined_bit_by_bit():
    result = run("%u:sreg_64 = IMPLICIT_DEF; %m:sreg_64 = S_OR_B64 %u, 3; $exec = S_AND_B64 %m, 1")
    assert (result.register("%m", np.uint64), result.exec) == (None, 1)


def test_lane_moves_ignore_exec():
    code = "$vgpr0 = V_WRITELANE_B32 $sgpr4, 5, $vgpr0; $sgpr5 = V_READLANE_B32 $vgpr0, 5"
    result = run(f"{code}; $sgpr6 = V_READFIRSTLANE_B32 $vgpr0", registers={"s4": 77}, exec=8)
    assert (result["s5"], result["s6"]) == (77, 3)


@pytest.mark.parametrize(
    ("store", "load", "lane_1"),
    [
        ("SI_SPILL_V32_SAVE {}", "SI_SPILL_AV32_RESTORE {}", None),
        ("SI_SPILL_WWM_V32_SAVE {}", "SI_SPILL_WWM_V32_RESTORE {}", 1),
        ("SCRATCH_STORE_DWORD_SADDR $vgpr0, %stack.0, 0, 0", "SI_SPILL_V32_RESTORE {}", None),
        (
            "SI_SPILL_WWM_V32_SAVE {}",
            "BUFFER_LOAD_DWORD_OFFEN %stack.0, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 0, 0, 0",
            1,
        ),
    ],
)
def test_only_whole_wave_spills_keep_inactive_lanes(store, load, lane_1):
    slot = "%stack.0, $sgpr32, 0"
    code = f"{store.format(f'$vgpr0, {slot}')}; $exec = S_MOV_B64 -1; $vgpr1 = {load.format(slot)}"
    assert run_with_slot(code, exec=5)["v1"][:3].tolist() == [0, lane_1, 2]


def test_waves_meet_at_a_barrier():
    code = """%a:vgpr_32 = V_LSHLREV_B32_e32 2, $vgpr0; DS_WRITE_B32_gfx9 %a, $vgpr0, 0, 0
      S_BARRIER; %b:vgpr_32 = V_XOR_B32_e32 256, %a; %r:vgpr_32 = DS_READ_B32_gfx9 %b, 0, 0"""
    assert run(code, workgroup=128)["%r"].tolist() == (LANES + 64).tolist()
    assert run(code.replace("S_BARRIER; ", ""), workgroup=128)["%r"].mask.all()


def test_history():
    first, second, _ = run("$exec = S_MOV_B64 2; %r:vgpr_32 = COPY $vgpr0", history=True).history
    assert (first.exec_before, first.exec) == (2**64 - 1, 2)
    (write,) = second.writes
    assert (write.register, write.lanes, write.values[0][:3]) == ("%r", 2, (None, 1, None))


def test_a_replayed_clause_reads_an_address_that_it_overwrote():
    code = """$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0
      $vgpr4 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0"""
    start = {"registers": {"v[0:1]": 0, "v[2:3]": 0}, "memory": [4, 99], "history": True}
    replayed = run(code, xnack=True, **start)
    assert (run(code, **start)["v0"][0], replayed["v0"][0]) == (4, 99)
    assert [step.kind for step in replayed.history] == ["run", "fault", "replay", "replay", "run"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("%r:vgpr_32 = V_SIN_F32_e32 0", r":1: .* does not know what V_SIN_F32_e32 does"),
        (f"{ADDRESS}; GLOBAL_STORE_DWORD %p, $vgpr9, 0, 0", r":3: .*vgpr9 is undefined in lanes 0"),
        (f"{ADDRESS}; GLOBAL_STORE_DWORD %p, $vgpr0, 4, 0", r":3: out of bounds.* offset 256"),
        ("%r:vgpr_32 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0", r":1: the address .* is undefined"),
        ("bb.0:; S_CBRANCH_SCC1 %bb.0; bb.1:", r":2: the branch depends on \$scc"),
        ("bb.0:; S_BRANCH %bb.0; bb.1:", r":2: still running after 50 instructions"),
    ],
)
def test_errors_name_the_line(code, message):
    with pytest.raises(SimulationError, match=message):
        run(code, memory=[0] * 64, max_steps=50)


@pytest.mark.parametrize(
    "options",
    [{"grid": 0}, {"exec": 1 << 64}, {"registers": {"x": 1}}, {"registers": {"s0": range(64)}}],
)
def test_bad_options(options):
    with pytest.raises(ra.Error):
        run("S_NOP 0", **options)
