def can_replay(loads):
    written = set().union(*(writes for writes, _ in loads))
    read = set().union(*(reads for _, reads in loads))
    return len(loads) < 2 or not written & read
