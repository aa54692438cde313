def scc_is_live(blocks, successors):
    home = next(at for at, block in enumerate(blocks) if "loop" in block)
    pending, seen = [(home, blocks[home].index("loop") + 1)], set()
    while pending:
        block, start = pending.pop()
        touches = [each for each in blocks[block][start:] if each in ("read", "write", "both")]
        if not touches:
            pending += [(each, 0) for each in successors[block] if each not in seen]
            seen.update(successors[block])
        elif touches[0] != "write":
            return True
    return False
