# Makes the second compare under the first one's mask.
clamp = """
    $sgpr0_sgpr1 = S_MOV_B64 $exec
    $vgpr1 = V_MOV_B32_e32 $vgpr0

    $vcc = V_CMP_LT_U32_e64 $vgpr0, 10
    $exec = S_AND_B64 $sgpr0_sgpr1, $vcc
    $vgpr1 = V_MOV_B32_e32 10

    $vcc = V_CMP_GT_U32_e64 $vgpr0, 20
    $exec = S_AND_B64 $sgpr0_sgpr1, $vcc
    $vgpr1 = V_MOV_B32_e32 20
    $exec = S_MOV_B64 $sgpr0_sgpr1
"""
