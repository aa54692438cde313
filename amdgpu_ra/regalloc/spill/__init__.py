"""Spilling: keeping a value in a stack slot, or computing it again, between its uses."""
