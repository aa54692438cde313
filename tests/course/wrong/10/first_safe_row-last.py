def first_safe_row(code):
    return max((row + 1 for row, line in enumerate(code) if line.startswith("$exec")), default=0)
