# The running totals are 4, 20, 36, 52 and 68, so the last dwords are numbers 3, 19, 35, 51 and 67.
last_dwords = [(0, 3), (0, 19), (1, 3), (1, 19), (2, 3)]
