def tally(for_register, against, neighbours):
    for_register += sum(frequency for frequency, side in neighbours if side > 0)
    against += sum(frequency for frequency, side in neighbours if side <= 0)
    return for_register, against
