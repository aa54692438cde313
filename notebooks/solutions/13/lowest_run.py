def lowest_run(ranges, matrix):
    def fits(segments, row):
        return not any(a < d and c < b for a, b in segments for c, d in row)

    for start in range(len(matrix) - len(ranges) + 1):
        if all(fits(segments, matrix[start + n]) for n, segments in enumerate(ranges)):
            return start
    return None
