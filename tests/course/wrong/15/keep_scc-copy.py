# Leaves the work to a later pass.
keep_scc = ["%saved = COPY $scc", "$scc = COPY %saved"]
