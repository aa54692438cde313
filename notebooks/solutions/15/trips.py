def trips(values, exec):
    masks = []
    while exec:
        waiting = [lane for lane in range(len(values)) if exec >> lane & 1]
        chosen = values[waiting[0]]
        masks.append(sum(1 << lane for lane in waiting if values[lane] == chosen))
        exec ^= masks[-1]
    return masks
