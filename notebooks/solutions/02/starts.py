def starts(file, width, count, aligned):
    if width == 1:
        step = 1
    elif file == "sgpr":
        step = 2 if width == 2 else 4
    else:
        step = 2 if aligned else 1
    return list(range(0, count - width + 1, step))
