# Gives the first address an extra byte too.
def bytes_saved(addresses):
    return (addresses + 3) // 4 * 4
