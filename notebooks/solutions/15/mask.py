# Any mask with nothing in its low half will do.
mask = 1 << 32
