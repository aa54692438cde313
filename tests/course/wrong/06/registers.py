# Takes the ranges in the order of the code.
registers = {"%a": "v0", "%b": "v1", "%c": "v1", "%pair": "v[2:3]", "%d": "v1", "%e": "v1"}
