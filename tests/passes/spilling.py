"""Small functions that spill SGPRs."""

import amdgpu_ra as ra
from amdgpu_ra.target.registers import numbered

SGPRS = 24
"""The budget of `round_trip`."""


def round_trip(mcpu="gfx906", mattr="", width=4, live=(), sgprs=SGPRS):
    """Stores s[8:...], overwrites it and reloads it, with a live SCC and `live` read at the end."""
    whole = numbered("sgpr", 8, width)
    bits, implicit = 32 * width, "-1, implicit $exec, implicit $sgpr32"
    wipes = "\n".join(f"  {each} = S_MOV_B32 0" for each in whole.dwords())
    reads = "".join(f", implicit {each}" for each in (whole, *live))
    # The prologue consumes s[0:3], the descriptor as it arrives, so these get values of their own.
    firsts = "\n".join(f"  $sgpr{at} = S_MOV_B32 {100 + at}" for at in range(4))
    fn = ra.parse(
        f"""
bb.0:
{firsts}
  S_CMP_EQ_U32 $sgpr8, 108, implicit-def $scc
  SI_SPILL_S{bits}_SAVE killed {whole}, {implicit}
{wipes}
  {whole} = SI_SPILL_S{bits}_RESTORE {implicit}
  S_ENDPGM 0, implicit $scc{reads}
""",
        mcpu=mcpu,
        mattr=mattr,
    )
    # A bare body cannot declare a slot, so -1 has stood in for it.
    fn.blocks[0].instructions = [
        each.with_operands("%stack.0" if operand == "-1" else operand for operand in each.operands)
        for each in fn.instructions()
    ]
    slot = {"id": "0", "type": "spill-slot", "size": str(4 * width), "alignment": "4"}
    fn.fields["stack"] = [slot | {"stack-id": "sgpr-spill"}]
    return ra.with_budget(fn, sgprs=sgprs)


def crowded(count, width=1, mcpu="gfx906", mattr=""):
    """`count` values of `width` dwords, all live at once, are summed into each active lane of v0.

    Dword k of them all is s8 + k.
    """
    kind = {1: "sreg_32", 2: "sreg_64"}.get(width, f"sgpr_{32 * width}")
    parts = [f".sub{at}" for at in range(width)] if width > 1 else [""]
    dwords = [(value, part) for value in range(1, count + 1) for part in parts]
    lines = ["bb.0:", "%0:sreg_32 = COPY $sgpr8"]
    for k, (value, part) in enumerate(dwords):
        result = f"{'undef ' * (part == '.sub0')}%{value}{part}:{kind}"
        lines.append(f"{result} = S_ADD_I32 %0, {k}, implicit-def dead $scc")
    for value, part in dwords:
        lines.append(f"$vgpr0 = V_ADD_U32_e32 %{value}{part}, $vgpr0, implicit $exec")
    lines.append("S_ENDPGM 0, implicit $vgpr0")
    return ra.parse("\n  ".join(lines), mcpu=mcpu, mattr=mattr)


def sums(fn, exec):
    """What `crowded` leaves in each lane of v0, with None for an undefined lane."""
    inputs = {"$sgpr8": 1000, "$vgpr0": range(fn.gpu.wave_size)}
    return ra.simulate(fn, registers=inputs, exec=exec)["v0"].tolist()


def expected_sums(dwords, exec, wave_size=64):
    total = sum(1000 + k for k in range(dwords))
    return [lane + total * (exec >> lane & 1) for lane in range(wave_size)]
