import amdgpu_ra as ra


def fewest_vgprs(fn):
    return int(ra.pressure(fn).vgpr.max())
