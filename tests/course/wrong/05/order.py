order = ["c", "d", "cd", "a", "b", "ab", "e", "f", "ef", "right", "out"]
