from itertools import pairwise


def gap_weights(uses, holders):
    gaps = []
    for start, end in pairwise(uses):
        weights = [weight for first, last, weight in holders if first <= end and last >= start]
        gaps.append(max(weights, default=0))
    return gaps
