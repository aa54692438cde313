# Aligns a scalar tuple to its own width.
def starts(file, width, count, aligned):
    step = width if file == "sgpr" else 2 if aligned and width > 1 else 1
    return list(range(0, count - width + 1, step))
