# Wants registers that are never used at all.
def lowest_run(ranges, matrix):
    starts = range(len(matrix) - len(ranges) + 1)
    return next((at for at in starts if not any(matrix[at : at + len(ranges)])), None)
