# Keeps the whole pair until its last part dies.
registers = {"%a": "v2", "%b": "v0", "%c": "v3", "%pair": "v[0:1]", "%d": "v3", "%e": "v0"}
