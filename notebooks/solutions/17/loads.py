def loads(reads, registers):
    held, count = set(), 0
    for at, name in enumerate(reads):
        if name in held:
            continue
        if len(held) == registers:
            # With all the names added at the end, one that is never read again is furthest.
            future = reads[at:] + "".join(sorted(held))
            held.remove(max(held, key=future.index))
        held.add(name)
        count += 1
    return count
