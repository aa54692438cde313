def first_safe_row(code):
    safe = 0
    for row, line in enumerate(code):
        opcode = line.split(" = ")[-1]
        if opcode.startswith("V_"):
            break  # A write to EXEC below here is no part of the prologue.
        if line.startswith("$exec = "):
            safe = row + 1
    return safe
