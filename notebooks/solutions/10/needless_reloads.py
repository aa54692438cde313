def needless_reloads(code):
    copy_of = {}  # For a register, the slot and the dword of it that it matches.
    rows = []
    for row, (kind, registers, slot) in enumerate(code):
        words = {name: (slot, word) for word, name in enumerate(registers)}
        if kind == "other":
            copy_of = {name: word for name, word in copy_of.items() if name not in registers}
            continue
        if kind == "store":
            copy_of = {name: word for name, word in copy_of.items() if word[0] != slot}
        elif words.items() <= copy_of.items():
            rows.append(row)
        copy_of |= words
    return rows
