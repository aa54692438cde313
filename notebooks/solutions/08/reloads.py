reloads = {
    "whole": 4,  # One for each instruction that reads %a.
    "split": 2,  # One after each 96-bit load. The 64-bit load leaves it a register.
}
