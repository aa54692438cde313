# Depends on which lanes are active.
keep_scc = ["%saved = S_CSELECT_B32 -1, 0", "%t:sreg_32 = S_AND_B32 %saved, $exec_lo"]
