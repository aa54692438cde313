def fits(parts, first, matrix):
    return not any(
        a < d and c < b
        for at, part in enumerate(parts, first)
        for a, b in part
        for c, d in matrix[at]
    )


def assign(ranges):
    matrix = [[] for _ in range(256)]
    register_map = {}
    for name, _, parts, order in sorted(ranges, key=lambda each: -each[1]):
        first = next(each for each in order if fits(parts, each, matrix))
        register_map[name] = first
        for at, part in enumerate(parts, first):
            matrix[at] += part
    return register_map
