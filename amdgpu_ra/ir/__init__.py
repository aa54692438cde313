"""Machine IR: functions, blocks, instructions and operands, and their text form."""
