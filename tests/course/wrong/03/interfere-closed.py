# Counts a segment's end as part of it.
def interfere(one, other):
    return any(a <= d and c <= b for a, b in one for c, d in other)
