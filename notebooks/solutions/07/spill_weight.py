def spill_weight(usage):
    # Length counts for much more than in LLVM. That wins here, and loses badly on nbody in 32.
    return usage.accesses / usage.size**3
