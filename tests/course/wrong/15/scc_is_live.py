# Looks no further than the end of the block.
def scc_is_live(blocks, successors):
    block = next(each for each in blocks if "loop" in each)
    touches = [each for each in block[block.index("loop") + 1 :] if each != "neither"]
    return bool(touches) and touches[0] != "write"
