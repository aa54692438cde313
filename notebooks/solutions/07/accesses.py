accesses = {
    "%kept": 1 + 1,  # The loop never mentions it.
    "%step": 1 + 10,  # Two operands of one instruction need only one reload.
    "%square": 10 + 10,  # It is not live out of the loop's block, so it is not tripled.
    "%total": 1 + 3 * (10 + 10) + 1,  # One instruction reads and writes it, and it is live out.
}
