def priority(waiting):
    return waiting.size
