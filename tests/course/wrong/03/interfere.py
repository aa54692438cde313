# Ignores holes.
def interfere(one, other):
    return one[0][0] < other[-1][1] and other[0][0] < one[-1][1]
