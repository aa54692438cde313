# v4 and v5 share banks with v0 and v1, so they go to values that are never read with those.
placement = {"%a": 0, "%b": 1, "%c": 4, "%d": 5, "%e": 2, "%f": 3, "%g": 3, "%h": 0}
