def needless_reloads(code):
    copy_of = {}
    rows = []
    for row, (kind, registers, slot) in enumerate(code):
        words = {name: (slot, word) for word, name in enumerate(registers)}
        if kind == "other":
            copy_of = {name: word for name, word in copy_of.items() if name not in registers}
            continue
        if kind == "reload" and words.items() <= copy_of.items():
            rows.append(row)
        copy_of |= words
    return rows
