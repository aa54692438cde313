def edge_bundles(successors):
    labels = list(range(2 * len(successors)))
    for block, targets in enumerate(successors):
        for target in targets:
            labels[2 * target] = labels[2 * block + 1]
    return list(zip(labels[::2], labels[1::2], strict=True))
