def settle(bias, links):
    neighbours = [[] for _ in bias]
    for one, other, frequency in links:
        neighbours[one].append((other, frequency))
        neighbours[other].append((one, frequency))

    sides = [0] * len(bias)
    changed = True
    while changed:
        changed = False
        for bundle, (pro, con) in enumerate(bias):
            pro += sum(frequency for other, frequency in neighbours[bundle] if sides[other] > 0)
            con += sum(frequency for other, frequency in neighbours[bundle] if sides[other] < 0)
            side = (pro > con) - (con > pro)
            if side != sides[bundle]:
                sides[bundle] = side
                changed = True
    return sides
