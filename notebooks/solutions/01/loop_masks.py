def loop_masks(counts, mask):
    masks = []
    while True:
        vcc = sum(1 << lane for lane, count in enumerate(counts) if count > len(masks))
        mask &= vcc
        if not mask:
            return masks
        masks.append(mask)
