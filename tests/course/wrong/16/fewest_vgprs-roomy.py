import amdgpu_ra as ra


# Trusts the count of an allocation with plenty of room.
def fewest_vgprs(fn):
    return ra.allocate(fn).vgprs
