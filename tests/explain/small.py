"""Small functions whose trouble is known from how they are built."""

import amdgpu_ra as ra


def crowd(values, early=True, mcpu="gfx906", loop=False):
    """Loads and adds up `values` numbers: all loads first, or else each just before its use."""
    loads = [f"%v{n}:vgpr_32 = GLOBAL_LOAD_DWORD %at, {4 * n}, 0" for n in range(values)]
    adds = [f"%sum:vgpr_32 = V_ADD_U32_e32 %sum, %v{n}" for n in range(values)]
    head = ["bb.0:", "%at:vreg_64_align2 = COPY $vgpr0_vgpr1", "%sum:vgpr_32 = V_MOV_B32_e32 0"]
    if mcpu != "gfx90a":
        head[1] = head[1].replace("_align2", "")
    tail = ["GLOBAL_STORE_DWORD %at, %sum, 0, 0", "S_ENDPGM 0"]
    if loop:
        adds = ["bb.1:", *adds, "S_CBRANCH_SCC1 %bb.1, implicit undef $scc", "bb.2:"]
    body = (
        loads + adds if early else [each for pair in zip(loads, adds, strict=True) for each in pair]
    )
    return ra.parse("\n".join(head + body + tail), mcpu)


def across_call(values):
    lines = [f"%v{n}:vgpr_32 = GLOBAL_LOAD_DWORD undef $vgpr0_vgpr1, {n}, 0" for n in range(values)]
    lines.append("$sgpr30_sgpr31 = SI_CALL undef $sgpr4_sgpr5, @callee, csr_amdgpu")
    lines += [f"S_NOP 0, implicit %v{n}" for n in range(values)]
    return ra.parse("\n".join([*lines, "S_ENDPGM 0"]))


def scalar_loads():
    """Each load's address is needed by that load alone, unless a clause keeps it."""
    lines = [f"%p{n}:sgpr_64 = S_LOAD_DWORDX2_IMM $sgpr4_sgpr5, {8 * n}, 0" for n in range(2)]
    lines += [f"%k{n}:sgpr_32 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, {64 + 4 * n}, 0" for n in range(2)]
    lines.append("S_NOP 0")
    lines += [f"%r{n}:sgpr_512 = S_LOAD_DWORDX16_IMM %p{n}, 0, 0" for n in range(2)]
    lines += ["KILL %p0", "KILL %p1"]
    lines += ["S_NOP 0, implicit %r0, implicit %r1", "S_NOP 0, implicit %k0, implicit %k1"]
    return ra.parse("\n".join([*lines, "S_ENDPGM 0"]))


def explained(fn, advise=False, **budget):
    return ra.explain(ra.with_budget(fn, **budget), advise, llc=False)


def causes(explanation):
    return {each.cause.name for each in explanation.facts.spills}


def words(view):
    return " ".join(repr(view).split())
