def needed(widths):
    return sum(width + (width > 1 and width % 2) for width in widths)
