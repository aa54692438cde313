def live_ins(blocks, successors):
    found = [set() for _ in blocks]
    changed = True
    while changed:
        changed = False
        # Any order gives the same answer. Last to first usually gets there soonest.
        for block in reversed(range(len(blocks))):
            live = set().union(*(found[each] for each in successors[block]))
            for writes, reads in reversed(blocks[block]):
                live = (live - writes) | reads
            if live != found[block]:
                found[block] = live
                changed = True
    return found
