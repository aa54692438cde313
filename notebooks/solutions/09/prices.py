prices = {
    (): 33,  # bb.0 copies out (1), and bb.1 copies in and out (32).
    (1,): 32,  # bb.1 copies out (16), and bb.3 copies back in (16).
    (2,): 37,  # bb.0 (1), the top of bb.1 (16), both ends of bb.2 (4), and bb.3 (16).
    (1, 2): 4,  # Only bb.2 pays, with a copy at each end.
}
