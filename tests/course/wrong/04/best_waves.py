# Counts spill instructions, however often they run.
import amdgpu_ra as ra


def best_waves(fn, allowance):
    fewest, most = fn.budget.waves
    for waves in range(most, fewest, -1):
        tallies = ra.allocate(fn, waves=waves).tallies
        if tallies["stores"].number + tallies["reloads"].number <= allowance:
            return waves
    return fewest
