def window_weight(frequency, instructions, size):
    return frequency * instructions / (size + 25 * 16)
