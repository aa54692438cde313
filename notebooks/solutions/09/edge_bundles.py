def edge_bundles(successors):
    # Block b's entry is end 2 * b, and its exit is the next.
    labels = list(range(2 * len(successors)))
    for block, targets in enumerate(successors):
        for target in targets:
            keep, drop = labels[2 * block + 1], labels[2 * target]
            labels = [keep if label == drop else label for label in labels]
    return list(zip(labels[::2], labels[1::2], strict=True))
