def effect(operand, is_result):
    *flags, register = operand.split()
    if is_result or "implicit-def" in flags:
        keeps_other_parts = "." in register and "undef" not in flags
        return "both" if keeps_other_parts else "write"
    return "neither" if "undef" in flags else "read"
