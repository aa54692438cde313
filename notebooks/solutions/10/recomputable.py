recomputable = {
    "%a": False,  # %gone is dead by then.
    "%b": True,  # A constant has no inputs.
    "%c": False,  # LDS may have been written since.
    "%d": True,  # %base is live to the end, and unchanged.
    "%e": False,  # %count is live, but holds a new value.
}
