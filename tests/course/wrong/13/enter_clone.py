# Now it is the map that misses the clone.
def enter_clone(allocation, clone, register):
    allocation.matrix.add(allocation.intervals[clone], register)
