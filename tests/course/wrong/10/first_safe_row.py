def first_safe_row(code):
    row = 0
    while code[row].startswith("$exec = "):
        row += 1
    return row
