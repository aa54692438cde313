# Switches on lanes that were off at the start.
def loop_masks(counts, mask):
    return [
        sum(1 << lane for lane, count in enumerate(counts) if count > trip)
        for trip in range(max(counts))
    ]
