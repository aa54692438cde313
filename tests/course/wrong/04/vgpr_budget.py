# Lets the request win over the work-group.
from math import ceil


def vgpr_budget(gpu, size, waves):
    must_fit = ceil(ceil(size / gpu.wave_size) / gpu.simds)
    if waves is not None:
        must_fit = waves
    granules = gpu.vgpr_file // must_fit // gpu.vgpr_granule
    return min(granules * gpu.vgpr_granule, 256)
