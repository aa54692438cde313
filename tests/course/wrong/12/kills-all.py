# Names every address.
kills = "KILL %p\nKILL %q\nKILL %r"
