# Looks only at the first reader.
def better_banks(readers, bank):
    taken = {other % 4 for other in readers[0]}
    return [to for to in (3, 2, 1, 0) if bank in taken and to not in taken]
