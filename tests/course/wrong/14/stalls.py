# Reads a register again each time that it is named.
def stalls(inputs):
    banks = [(n[0], int(n[1:]) % 4 if n[0] == "v" else int(n[1:]) // 2 % 8) for n in inputs]
    return len(banks) - len(set(banks))
