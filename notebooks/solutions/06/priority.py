def priority(waiting):
    # Longest first. %keep takes v1 while that is empty, and the short ranges fit round it.
    return waiting.size
