def enter_clone(allocation, clone, register):
    # allocation.assign(clone, register) does both.
    allocation.register_map[clone] = register
    allocation.matrix.add(allocation.intervals[clone], register)
