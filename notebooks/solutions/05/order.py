# The right half needs three registers and the left half two, so the right half goes first.
order = ["c", "d", "cd", "e", "f", "ef", "right", "a", "b", "ab", "out"]
