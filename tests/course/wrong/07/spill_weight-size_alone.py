# Lowers the traffic of gemm_tile by luck, and cannot tell a busy range from an idle one.
def spill_weight(usage):
    return 1 / usage.size
