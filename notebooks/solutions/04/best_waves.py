import amdgpu_ra as ra


def best_waves(fn, allowance):
    fewest, most = fn.budget.waves
    for waves in range(most, fewest, -1):
        tallies = ra.allocate(fn, waves=waves).tallies
        if tallies["stores"].weighted + tallies["reloads"].weighted <= allowance:
            return waves
    return fewest
