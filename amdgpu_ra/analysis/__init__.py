"""What can be learnt about a function without changing it."""
