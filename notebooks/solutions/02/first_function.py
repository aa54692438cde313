first_function = """
    %x:vgpr_32 = COPY $vgpr0
    %k:sgpr_32 = COPY $sgpr4
    undef %pair.sub0:vreg_64 = V_ADD_U32_e32 %k, %x
    %pair.sub1:vreg_64 = V_MUL_LO_U32_e64 %x, %pair.sub0
    S_ENDPGM 0, implicit %pair
"""
