# Counts what a spill costs, and not what it frees.
def spill_weight(usage):
    return usage.accesses
