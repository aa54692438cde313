# Misses that %d reads a result of its run.
lengths = [2, 5]
