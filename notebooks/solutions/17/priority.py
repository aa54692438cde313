def priority(waiting):
    # The widest first, and among those the one that starts last.
    return waiting.reg.width * 1_000_000 - waiting.distance_to_end
