# Saves nothing, and repeats the compare.
keep_scc = ["", "S_CMP_EQ_U32 $sgpr4, 1"]
