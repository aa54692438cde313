# Adds up the victims' weights.
def cheapest_register(weight, occupants):
    options = []
    for number, victims in enumerate(occupants):
        heaviest = max(theirs for theirs, _ in victims)
        broken_hints = sum(sits_in_hint for _, sits_in_hint in victims)
        if heaviest < weight:
            options.append((broken_hints, sum(theirs for theirs, _ in victims), number))
    return min(options)[-1] if options else None
