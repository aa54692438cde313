def needed(widths):
    odd_tuples = sum(width > 1 and width % 2 for width in widths)
    # Each odd tuple but the last leaves a hole, and each single can fill one.
    holes = max(odd_tuples - 1 - widths.count(1), 0)
    return sum(widths) + holes
