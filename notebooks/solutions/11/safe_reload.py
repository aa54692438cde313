safe_reload = """
    $sgpr6_sgpr7 = S_MOV_B64 $exec
    $exec = S_MOV_B64 1
    SI_SPILL_V32_SAVE $vgpr1, %stack.1, $sgpr32, 0
    $vgpr1 = SI_SPILL_V32_RESTORE %stack.0, $sgpr32, 0
    $sgpr4 = SI_RESTORE_S32_FROM_VGPR $vgpr1, 0
    $vgpr1 = SI_SPILL_V32_RESTORE %stack.1, $sgpr32, 0
    $exec = S_MOV_B64 $sgpr6_sgpr7
"""
