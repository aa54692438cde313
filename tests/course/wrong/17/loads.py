def loads(reads, registers):
    held, count = [], 0
    for name in reads:
        if name in held:
            held.remove(name)
        else:
            count += 1
        held = [*held, name][-registers:]
    return count
