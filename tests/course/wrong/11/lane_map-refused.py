# Counts the lanes of a slot that was refused.
def lane_map(accesses, sizes, wave_size, max_carriers):
    places, used = {}, 0
    for slot in accesses:
        if slot in places:
            continue
        stop = used + sizes[slot]
        if stop > max_carriers * wave_size:
            places[slot] = []
        else:
            places[slot] = [divmod(number, wave_size) for number in range(used, stop)]
        used = stop
    return places
