recomputable = {
    "%a": False,
    "%b": True,
    "%c": False,
    "%d": True,
    "%e": True,
}
