def squeak(order, place, rounds):
    for _ in range(rounds):
        left_over = place(order)
        if not left_over:
            return order
        order = left_over + [name for name in order if name not in left_over]
    return None
