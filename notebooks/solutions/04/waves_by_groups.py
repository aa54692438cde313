from math import ceil


def waves_by_groups(gpu, size, lds_bytes):
    waves_each = ceil(size / gpu.wave_size)
    groups = gpu.max_waves * gpu.simds // waves_each
    if lds_bytes:
        groups = min(groups, gpu.lds_bytes // lds_bytes)
    if waves_each > 1:
        groups = min(groups, gpu.barriers)
    return ceil(groups * waves_each / gpu.simds)
