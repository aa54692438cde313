# Widest first, then in the order of the code: %sum still takes v1 ahead of %keep.
def priority(waiting):
    return 1000 * waiting.reg.width + waiting.distance_to_end
