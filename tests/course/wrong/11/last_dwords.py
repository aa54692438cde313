# Starts a new carrier when a slot does not fit in the old one.
last_dwords = [(0, 3), (0, 19), (1, 15), (1, 31), (2, 15)]
