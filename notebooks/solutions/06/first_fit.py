def overlap(one, other):
    return any(a < d and c < b for a, b in one for c, d in other)


def first_fit(parts, order, matrix):
    for first in order:
        if not any(overlap(part, matrix[at]) for at, part in enumerate(parts, first)):
            return first
    return None
