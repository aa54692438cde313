# In the order of the queue.
registers = {
    "%pair": "v[0:1]",  # The wider class goes first.
    "%a": "v2",  # It is still live when the pair arrives.
    "%b": "v0",  # It is dead before the pair arrives.
    "%c": "v3",  # It meets both parts of the pair, and %a.
    "%d": "v1",  # It replaces sub1, while sub0 is still live in v0.
    "%e": "v0",
}
