by_hand = """
  %a:vgpr_32 = V_ADD_U32_e32 1, $vgpr0
  DS_WRITE_B32_gfx9 %a, $vgpr0, 0, 0
  %b:vgpr_32 = COPY %a
  $vgpr1 = V_ADD_U32_e32 2, %b
  DS_WRITE_B32_gfx9 %b, $vgpr1, 4, 0
  %c:vgpr_32 = COPY %b
  $vgpr0 = V_ADD_U32_e32 3, %c
  DS_WRITE_B32_gfx9 %c, $vgpr0, 8, 0
  S_ENDPGM 0
"""
