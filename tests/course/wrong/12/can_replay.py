# Compares each load only with itself.
def can_replay(loads):
    return len(loads) < 2 or not any(writes & reads for writes, reads in loads)
