# Takes a fresh number for every eviction.
def cascade(mine, theirs, fresh):
    return fresh if mine == 0 or mine > theirs else None
