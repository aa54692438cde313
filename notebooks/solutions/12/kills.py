# The stores keep %p and the upper half of %q live.
kills = """
    KILL %q.sub0_sub1
    KILL %r
"""
