keep_scc = ["%saved = S_CSELECT_B32 1, 0", "S_CMP_LG_U32 %saved, 0"]
