# Minds the banks and forgets liveness.
placement = {"%a": 0, "%b": 1, "%c": 0, "%d": 1, "%e": 2, "%f": 3, "%g": 3, "%h": 0}
