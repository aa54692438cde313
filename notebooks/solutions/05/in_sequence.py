def in_sequence(moves):
    saves = [(f"%new{n}", source) for n, (_, source) in enumerate(moves)]
    writes = [(destination, f"%new{n}") for n, (destination, _) in enumerate(moves)]
    return saves + writes
