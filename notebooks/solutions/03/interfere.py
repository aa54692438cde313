def interfere(one, other):
    i = j = 0
    while i < len(one) and j < len(other):
        (start, end), (other_start, other_end) = one[i], other[j]
        if end <= other_start:
            i += 1
        elif other_end <= start:
            j += 1
        else:
            return True
    return False
