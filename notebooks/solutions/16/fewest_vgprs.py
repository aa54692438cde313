import amdgpu_ra as ra


def fewest_vgprs(fn):
    budget = int(ra.pressure(fn).vgpr.max())
    while ra.allocate(fn, vgprs=budget).spills:
        budget += 1
    return budget
