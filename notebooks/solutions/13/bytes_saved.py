from math import ceil


def bytes_saved(addresses):
    return 4 * ceil((addresses - 1) / 4)
