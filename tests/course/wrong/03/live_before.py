# Adds the reads before it removes the writes.
def live_before(code, live_out):
    live = set(live_out)
    for writes, reads in reversed(code):
        live = (live | reads) - writes
    return live
