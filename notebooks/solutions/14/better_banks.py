def better_banks(readers, bank):
    def price(to):
        return sum(any(other % 4 == to for other in others) for others in readers)

    better = [to for to in range(4) if price(to) < price(bank)]
    return sorted(better, key=lambda to: (price(to), -to))
