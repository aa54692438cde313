def share_slots(slots):
    def overlap(one, other):
        return any(a < d and c < b for a, b in one for c, d in other)

    busy = [[] for _ in slots]
    places = []
    for segments in slots:
        place = next(at for at, taken in enumerate(busy) if not overlap(segments, taken))
        busy[place] = segments
        places.append(place)
    return places
