# Makes one pass, so nothing comes back round a loop.
def live_ins(blocks, successors):
    found = [set() for _ in blocks]
    for block in reversed(range(len(blocks))):
        live = set().union(*(found[each] for each in successors[block]))
        for writes, reads in reversed(blocks[block]):
            live = (live - writes) | reads
        found[block] = live
    return found
