# Skips the scalar multiplication when EXEC is 0.
first_lanes = [7, 8, 19, 17]
