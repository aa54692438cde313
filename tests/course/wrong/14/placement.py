# First fit, with no thought for banks.
placement = {"%a": 0, "%b": 1, "%c": 2, "%d": 3, "%e": 4, "%f": 5, "%g": 1, "%h": 0}
