order = ["cd", "c", "d", "e", "f", "ef", "right", "a", "b", "ab", "out"]
