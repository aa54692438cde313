first_lanes = [
    7,  # Off in 0b0110 and in 0b1100.
    8,  # 7 + 1 under 0b0110.
    29,  # 7 + 2, then + 20: s0 was doubled although no lane was active.
    27,  # 7 + 20 under 0b1100.
]
